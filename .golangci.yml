version: "2"

run:
  timeout: 20m
  allow-parallel-runners: true
  relative-path-mode: cfg

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
  uniq-by-line: false

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/nodewake/nodewake]

linters:
  default: standard
  # make lint and make check run go vet itself.
  disable: [govet]
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forbidigo
    - gochecknoglobals
    - gochecknoinits
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]

    exhaustive:
      default-signifies-exhaustive: true

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,*testing.B,testing.TB"}]
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-naming

    # Applies to the pure packages alone: see the exclusions.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer)$
          msg: rules have no clock; the time is one of their arguments
        - pattern: ^(fmt\.(Print|Scan).*|print|println)$
          msg: rules do no I/O; return an action with its reason

    # One rule for each group of packages lists what the group may import. The rules
    # see direct imports, and scripts/check-slim.sh follows the slim programs' indirect ones.
    depguard:
      rules:
        bottom:
          list-mode: lax
          files:
            - "${config-path}/shared/**"
            - "${config-path}/events/**"
            - "${config-path}/internal/text/**"
            - "${config-path}/internal/durable/**"
            - "${config-path}/internal/version/**"
            - "!$test"
          allow:
            - github.com/nodewake/nodewake/events
            - github.com/nodewake/nodewake/shared
            - github.com/nodewake/nodewake/internal/text
          deny: [{pkg: github.com/nodewake/nodewake, desc: "this is the bottom layer"}]

        schema:
          list-mode: lax
          files: ["${config-path}/internal/schema/**", "!$test"]
          allow:
            - github.com/nodewake/nodewake/events
            - github.com/nodewake/nodewake/shared
            - github.com/nodewake/nodewake/internal/text
            - github.com/nodewake/nodewake/internal/schema
          deny: [{pkg: github.com/nodewake/nodewake, desc: "records lie below all that reads them"}]

        slurm:
          list-mode: lax
          files: ["${config-path}/internal/slurm/**", "!$test"]
          allow:
            - github.com/nodewake/nodewake/events
            - github.com/nodewake/nodewake/shared
            - github.com/nodewake/nodewake/internal/text
            - github.com/nodewake/nodewake/internal/durable
            - github.com/nodewake/nodewake/internal/version
            - github.com/nodewake/nodewake/internal/slurm
          deny: [{pkg: github.com/nodewake/nodewake, desc: "slurm knows only Slurm"}]

        aws:
          list-mode: lax
          files: ["${config-path}/internal/aws/**", "!$test"]
          allow:
            - github.com/nodewake/nodewake/events
            - github.com/nodewake/nodewake/shared
            - github.com/nodewake/nodewake/internal/text
            - github.com/nodewake/nodewake/internal/durable
            - github.com/nodewake/nodewake/internal/version
            - github.com/nodewake/nodewake/internal/aws
            - github.com/nodewake/nodewake/internal/schema
            - github.com/nodewake/nodewake/internal/admin/doctor$ # The findings that a function returns.
          deny: [{pkg: github.com/nodewake/nodewake, desc: "an adapter decides nothing"}]

        cloud:
          list-mode: lax
          files: ["${config-path}/internal/cloud/**", "${config-path}/functions/**", "!$test"]
          allow:
            - github.com/nodewake/nodewake/events
            - github.com/nodewake/nodewake/shared
            - github.com/nodewake/nodewake/internal/text
            - github.com/nodewake/nodewake/internal/durable
            - github.com/nodewake/nodewake/internal/version
            - github.com/nodewake/nodewake/internal/aws
            - github.com/nodewake/nodewake/internal/cloud
            - github.com/nodewake/nodewake/internal/schema
            - github.com/nodewake/nodewake/internal/admin/doctor # The checks that run in a function.
            - github.com/nodewake/nodewake/internal/admin/push # A deploy pushes its policy files.
            - github.com/nodewake/nodewake/internal/slurm/slurmconf$ # A survey tells by the rendered file whether weights change.
            - github.com/nodewake/nodewake/internal/slurm/hostlist$ # A report lists a fleet's nodes.
            - github.com/nodewake/nodewake/internal/node/userdata
          deny: [{pkg: github.com/nodewake/nodewake, desc: "this runs in Lambda"}]

        head:
          list-mode: lax
          files:
            - "${config-path}/internal/head/**"
            - "${config-path}/cmd/nodewake-agent/**"
            - "${config-path}/cmd/nodewake-hook/**"
            - "!$test"
          allow:
            - github.com/nodewake/nodewake/events
            - github.com/nodewake/nodewake/shared
            - github.com/nodewake/nodewake/internal/text
            - github.com/nodewake/nodewake/internal/durable
            - github.com/nodewake/nodewake/internal/version
            - github.com/nodewake/nodewake/internal/aws/bus
            - github.com/nodewake/nodewake/internal/aws/queue
            - github.com/nodewake/nodewake/internal/aws/store
            - github.com/nodewake/nodewake/internal/command
            - github.com/nodewake/nodewake/internal/head
            - github.com/nodewake/nodewake/internal/schema
            - github.com/nodewake/nodewake/internal/slurm
          deny: [{pkg: github.com/nodewake/nodewake, desc: "this runs on the head node, which has no EC2 rights"}]

        node:
          list-mode: lax
          files: ["${config-path}/internal/node/**", "${config-path}/cmd/nodewake-boot/**", "!$test"]
          allow:
            - github.com/nodewake/nodewake/events
            - github.com/nodewake/nodewake/shared
            - github.com/nodewake/nodewake/internal/text
            - github.com/nodewake/nodewake/internal/durable
            - github.com/nodewake/nodewake/internal/version
            - github.com/nodewake/nodewake/internal/aws/fetch
            - github.com/nodewake/nodewake/internal/aws/store
            - github.com/nodewake/nodewake/internal/node
            - github.com/nodewake/nodewake/internal/schema
            - github.com/nodewake/nodewake/internal/slurm/conffile
            - github.com/nodewake/nodewake/internal/slurm/hostlist
          deny: [{pkg: github.com/nodewake/nodewake, desc: "this runs on a compute node"}]

        admin:
          list-mode: lax
          files: ["${config-path}/internal/admin/**", "!$test"]
          allow:
            - github.com/nodewake/nodewake/events
            - github.com/nodewake/nodewake/shared
            - github.com/nodewake/nodewake/internal/text
            - github.com/nodewake/nodewake/internal/durable
            - github.com/nodewake/nodewake/internal/version
            - github.com/nodewake/nodewake/internal/admin
            - github.com/nodewake/nodewake/internal/aws
            - github.com/nodewake/nodewake/internal/cloud/admission
            - github.com/nodewake/nodewake/internal/head
            - github.com/nodewake/nodewake/internal/schema
            - github.com/nodewake/nodewake/internal/slurm
          deny: [{pkg: github.com/nodewake/nodewake, desc: "commands reach the cloud through its tables"}]

        analysis:
          list-mode: lax
          files: ["${config-path}/internal/analysis/**", "!$test"]
          allow:
            - github.com/nodewake/nodewake/events
            - github.com/nodewake/nodewake/shared
            - github.com/nodewake/nodewake/internal/text
            - github.com/nodewake/nodewake/internal/durable
            - github.com/nodewake/nodewake/internal/version
            - github.com/nodewake/nodewake/internal/admin/resize
            - github.com/nodewake/nodewake/internal/analysis
            - github.com/nodewake/nodewake/internal/schema
            - github.com/nodewake/nodewake/internal/slurm
            - github.com/nodewake/nodewake/internal/cloud/plan # The replay runs these.
            - github.com/nodewake/nodewake/internal/head/makeroom
            - github.com/nodewake/nodewake/internal/head/noderules
            - github.com/nodewake/nodewake/internal/head/placement
            - github.com/nodewake/nodewake/internal/head/reclaim
            - github.com/nodewake/nodewake/internal/head/spool
            - github.com/nodewake/nodewake/internal/head/standby
            - github.com/nodewake/nodewake/internal/sim/model
          deny: [{pkg: github.com/nodewake/nodewake, desc: "reports change nothing"}]

        infra:
          list-mode: lax
          files: ["${config-path}/infra/**", "${config-path}/examples/**", "!$test"]
          allow:
            - github.com/nodewake/nodewake/events
            - github.com/nodewake/nodewake/shared
            - github.com/nodewake/nodewake/internal/text
            - github.com/nodewake/nodewake/infra
            - github.com/nodewake/nodewake/internal/schema
            - github.com/nodewake/nodewake/internal/version
          deny: [{pkg: github.com/nodewake/nodewake, desc: "the stack shares only names with the programs"}]

        sim:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!${config-path}/internal/analysis/simulate/**"
            - "!${config-path}/internal/cli/**"
            - "!${config-path}/internal/sim/**"
          deny: [{pkg: github.com/nodewake/nodewake/internal/sim/, desc: "only the command line, the replay and tests use models and stand-ins"}]

        top:
          list-mode: lax
          files: ["${config-path}/internal/sim/**", "!$test"]
          deny: [{pkg: github.com/nodewake/nodewake/internal/cli, desc: the command line is at the top}]

        pure:
          list-mode: lax
          files:
            - "${config-path}/internal/cloud/admission/**"
            - "${config-path}/internal/cloud/plan/**"
            - "${config-path}/internal/head/blocks/**"
            - "${config-path}/internal/head/makeroom/**"
            - "${config-path}/internal/head/noderules/**"
            - "${config-path}/internal/head/placement/**"
            - "${config-path}/internal/head/reclaim/**"
            - "${config-path}/internal/head/standby/**"
            - "${config-path}/internal/head/waits/**"
            - "!$test"
          deny:
            - {pkg: os, desc: rules do no I/O}
            - {pkg: net, desc: rules do no I/O}
            - {pkg: log, desc: rules do no I/O}
            - {pkg: syscall, desc: rules do no I/O}
            - {pkg: github.com/aws/, desc: rules do no I/O}
            - {pkg: github.com/nodewake/nodewake/internal/aws, desc: rules do no I/O}
            - {pkg: math/rand, desc: rules have no randomness}
            - {pkg: crypto/rand, desc: rules have no randomness}

        no-sdk:
          list-mode: lax
          files:
            - "${config-path}/events/**"
            - "${config-path}/shared/**"
            - "${config-path}/internal/schema/**"
            - "${config-path}/internal/slurm/**"
          deny: [{pkg: github.com/aws/, desc: only the adapters know AWS}]

        cdk:
          list-mode: lax
          files: [$all, "!${config-path}/infra/**", "!${config-path}/examples/starter/**"]
          deny:
            - {pkg: github.com/aws/aws-cdk-go, desc: only infra and the starter import the CDK}
            - {pkg: github.com/aws/constructs-go, desc: only infra and the starter import the CDK}
            - {pkg: github.com/aws/jsii-runtime-go, desc: only infra and the starter import the CDK}
            - {pkg: github.com/cdklabs/, desc: only infra and the starter import the CDK}
            - {pkg: github.com/nodewake/nodewake/infra, desc: only infra and the starter import the CDK}

  exclusions:
    generated: strict
    rules:
      - linters: [forbidigo]
        path-except: ^internal/(cloud/admission|cloud/plan|head/blocks|head/makeroom|head/noderules|head/placement|head/reclaim|head/standby|head/waits)/
      - linters: [forbidigo]
        path: _test\.go$
      - linters: [errcheck]
        source: ^\s*defer .*\.Close\(\)
      # The flag that rewrites golden files.
      - linters: [gochecknoglobals]
        path: _test\.go$
        source: flag\.Bool\("update"
