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

    # Applies to the planner alone: see the exclusions.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer)$
          msg: the planner has no clock; the time is one of its arguments
        - pattern: ^(fmt\.(Print|Scan).*|print|println)$
          msg: the planner does no I/O; return an action with its reason

    # These rules see direct imports. scripts/check-slim.sh follows the
    # indirect ones of the slim programs.
    depguard:
      rules:
        public:
          list-mode: lax
          files: ["${config-path}/shared/**", "${config-path}/events/**"]
          allow:
            - github.com/nodewake/nodewake/events
            - github.com/nodewake/nodewake/shared
          deny:
            - pkg: github.com/nodewake/nodewake
              desc: shared and events are the bottom layer

        record:
          list-mode: lax
          files: ["${config-path}/internal/schema/record/**", "!$test"]
          allow:
            - github.com/nodewake/nodewake/events
            - github.com/nodewake/nodewake/internal/record
            - github.com/nodewake/nodewake/internal/topology
            - github.com/nodewake/nodewake/shared
          deny:
            - pkg: github.com/nodewake/nodewake
              desc: records lie below the planner

        plan:
          list-mode: lax
          files: ["${config-path}/internal/cloud/plan/**", "!$test"]
          allow:
            - github.com/nodewake/nodewake/events
            - github.com/nodewake/nodewake/internal/plan
            - github.com/nodewake/nodewake/internal/record
            - github.com/nodewake/nodewake/internal/topology
            - github.com/nodewake/nodewake/shared
          deny:
            - pkg: github.com/nodewake/nodewake
              desc: imports point one way, control → plan → shared, events

        pure:
          list-mode: lax
          files: ["${config-path}/internal/cloud/plan/**", "!$test"]
          deny:
            - {pkg: os, desc: the planner does no I/O}
            - {pkg: net, desc: the planner does no I/O}
            - {pkg: log, desc: the planner does no I/O}
            - {pkg: syscall, desc: the planner does no I/O}
            - {pkg: math/rand, desc: the planner has no randomness}
            - {pkg: crypto/rand, desc: the planner has no randomness}

        top:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!${config-path}/cmd/**"
            - "!${config-path}/internal/cli/**"
          deny:
            - pkg: github.com/nodewake/nodewake/internal/cli
              desc: imports point one way, and the command line is at the top
            - pkg: github.com/nodewake/nodewake/cmd
              desc: imports point one way, and the programs are at the top
            - pkg: github.com/nodewake/nodewake/functions
              desc: imports point one way, and the functions are at the top

        no-sdk:
          list-mode: lax
          files:
            - "${config-path}/events/**"
            - "${config-path}/shared/**"
            - "${config-path}/internal/cloud/plan/**"
            - "${config-path}/internal/schema/record/**"
          deny:
            - pkg: github.com/aws/
              desc: only the adapters know AWS

        cdk:
          list-mode: lax
          files: [$all, "!${config-path}/infra/**", "!${config-path}/examples/starter/**"]
          deny:
            - {pkg: github.com/aws/aws-cdk-go, desc: only infra and the starter import the CDK}
            - {pkg: github.com/aws/constructs-go, desc: only infra and the starter import the CDK}
            - {pkg: github.com/aws/jsii-runtime-go, desc: only infra and the starter import the CDK}
            - {pkg: github.com/cdklabs/, desc: only infra and the starter import the CDK}
            - {pkg: github.com/nodewake/nodewake/infra, desc: only infra and the starter import the CDK}

        local:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!${config-path}/internal/cli/**"
            - "!${config-path}/internal/sim/local/**"
          deny:
            - pkg: github.com/nodewake/nodewake/internal/local
              desc: only the command line and tests use local mode

        hook:
          list-mode: lax
          files:
            - "${config-path}/cmd/nodewake-hook/**"
            - "${config-path}/internal/head/hook/**"
            - "${config-path}/internal/head/spool/**"
          deny:
            - pkg: github.com/aws/
              desc: hooks must start fast, and hold no credentials

        boot:
          list-mode: lax
          files: ["${config-path}/cmd/nodewake-boot/**", "${config-path}/internal/node/boot/**"]
          deny:
            - pkg: github.com/aws/aws-sdk-go-v2/service/ec2
              desc: the boot program must stay small, and has no EC2 rights

  exclusions:
    generated: strict
    rules:
      - linters: [forbidigo]
        path-except: ^internal/cloud/plan/
      - linters: [forbidigo]
        path: _test\.go$
      - linters: [errcheck]
        source: ^\s*defer .*\.Close\(\)
      # The flag that rewrites golden files.
      - linters: [gochecknoglobals]
        path: _test\.go$
        source: flag\.Bool\("update"
