SHELL := /bin/bash

# Every task builds with the same flags, so that the AWS SDK and the CDK, which
# take minutes to compile, are compiled once.
export CGO_ENABLED := 0

# Slurm's daemons are in sbin, which an ordinary user's PATH lacks.
export PATH := $(CURDIR)/.tools/bin:$(PATH):/usr/local/sbin:/usr/sbin:/sbin

# Only smoke-aws has any business with an AWS account or a metadata service.
ifneq ($(MAKECMDGOALS),smoke-aws)
export AWS_EC2_METADATA_DISABLED := true
endif
export CDK_DISABLE_CLI_TELEMETRY := true
export CDK_DISABLE_VERSION_CHECK := true
WITHOUT_AWS := env $(addprefix -u ,$(filter-out AWS_EC2_METADATA_DISABLED,$(filter AWS_%,$(.VARIABLES)))) \
	AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null

# Debian 13 ships Node 20, which synthesizes the stack well enough.
export JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION := 20

# A cache that checkouts share names files of the others, whose exclusions it then can't read.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

INSTALL := scripts/install-tools.sh

# The slow layers' tags. The linters also see the tests that CI doesn't run.
LAYERS := moto,dynalite,chromium,cdk,tmux,promtool
ALL_TAGS := $(LAYERS),e2e,chaos,vm,terraform

# go vet has its own run, so go test needn't repeat it.
GO_TEST := $(WITHOUT_AWS) go test -vet=off

# These need a program that only the machine has, or describe Slurm 22.05.
MACHINE_ONLY := Drift|BuiltFunctions|Packages|InstallFromAClone|StarterHeadNode|Snakemake|TheModelOfSlurm
# These run on the machine's Slurm too: one of each thing that differs between releases.
EVERY_SLURM := JobsAreBound|MultiNodeJob$$|SrunWakes|NoLargeNode|PrologStarts|LostItsProlog|JobThatSlipsIn|HungBoot|FlippingSMT|GPUJob|RunsOutlast|RunsFollow|InstallBeside|LooksUpNoName|UserData$$

# The AWS calls of both runs, for the check against the stack.
CALLS := $(CURDIR)/build/calls
E2E := $(GO_TEST) -count=1 -timeout 25m -tags e2e ./internal/e2e
E2E_FLAGS := -args -programs='$(CURDIR)/bin' -collect='$(CALLS)'

# The end-to-end tests on one Debian's Slurm, which must be the given release.
E2E_ON = $(E2E) -exec '$(CURDIR)/scripts/with-debian.sh $(1)' -skip '^Test($(MACHINE_ONLY))' $(E2E_FLAGS) -slurm=$(2)

# The product's packages that start goroutines or share state among them. The
# command line, the monitor's tests and local mode link the emulator, which would
# take minutes to compile with the detector. So would the SDK, were it watched.
CONCURRENT := $(addprefix ./internal/,admin/doctor/... admin/live admin/metrics analysis/startup analysis/tune aws/fleet aws/store cloud/reconcile cloud/region \
	head/agent head/daemon head/failover head/hook head/prolog head/signs node/boot sim/fakeec2 sim/local/proc)
RACE := -race -gcflags='github.com/aws/aws-sdk-go-v2/service/...=-race=false -N -l'

.PHONY: help build demo check prepare test test-slurm test-static test-units test-race test-terraform test-newest test-vm
.PHONY: lint synth bench soak safeguards chaos release smoke-aws tools clean

help: ## List the tasks
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build nodewake, and its agent, hook and boot programs, into bin/
	go build -o bin/ ./cmd/...

demo: ## Run real jobs on a local cluster; installs Slurm and munge if they are missing
	@$(INSTALL) slurm
	@echo "Building. The first build compiles the AWS SDK, which takes a few minutes."
	@$(MAKE) --no-print-directory build
	@exec bin/nodewake local demo

# Where this branch left its upstream, or else the commit before the last.
BASE ?= $(shell git merge-base HEAD '@{upstream}' 2>/dev/null || echo HEAD~)
CHANGED = $(wildcard $(sort $(dir $(addprefix ./,$(shell git diff --name-only $(BASE) -- '*.go'; git ls-files --others --exclude-standard '*.go')))))

check: ## The quick loop: go vet, lint on the packages changed since BASE, and the unit tests
	@$(INSTALL) slurm golangci-lint
	go vet -tags $(ALL_TAGS) ./...
	$(if $(CHANGED),golangci-lint run --build-tags $(ALL_TAGS) $(CHANGED))
	$(GO_TEST) -short ./...

# Fewer collections save the compiler and the linters an eighth of their time.
prepare test-static: export GOGC := 300
prepare test-static: export GOMEMLIMIT := 8GiB

# The compiler works while the tools wait for the network and the disk.
prepare:
	@echo "Compiling the programs and tests. The first time takes a few minutes."
	@go list -tags $(LAYERS),e2e -test -export -deps ./... >/dev/null & \
		trap 'kill $$! 2>/dev/null' EXIT; \
		$(MAKE) --no-print-directory tools && wait $$!

# The tests on Slurm mostly wait, so what has no time limit takes the CPU that they leave.
test: ## Run every check and test; installs what is missing
	@$(MAKE) --no-print-directory prepare
	@$(MAKE) --no-print-directory --jobs 2 --output-sync test-slurm test-static
	@$(MAKE) --no-print-directory test-units test-race

test-slurm: build ## Run the end-to-end tests on Slurm 24.11, and some on the machine's own
	@$(INSTALL) slurm namespaces snakemake node iam-simulate nfpm trixie released
	rm -rf '$(CALLS)'
	$(call E2E_ON,trixie,24.11)
	$(E2E) -run '^Test($(MACHINE_ONLY)|$(EVERY_SLURM))' $(E2E_FLAGS)
	$(E2E) -args -audit='$(CALLS)'
	$(GO_TEST) -count=1 -tags e2e ./internal/node/boot/firewall

test-static:
	nice -n 19 $(MAKE) --no-print-directory lint
	nice -n 19 $(MAKE) --no-print-directory synth
	CGO_ENABLED=1 nice -n 19 go list $(RACE) -test -export -deps $(CONCURRENT) >/dev/null

test-units: ## Run the unit tests at full size, with those on moto, dynalite, Chromium, tmux, promtool and the CDK
	@$(INSTALL) slurm chromium tmux promtool moto node dynalite cdk iam-simulate cfn-lint aws
	$(GO_TEST) -count=1 -timeout 15m -tags $(LAYERS) ./...

test-race: ## Run the concurrent packages' unit tests under the race detector
	CGO_ENABLED=1 $(GO_TEST) $(RACE) -short -count=1 $(CONCURRENT)

test-terraform: ## Validate the Terraform module and apply it to moto; needs micromamba, mamba or conda
	@$(INSTALL) moto node aws terraform
	$(GO_TEST) -count=1 -tags moto,terraform -run Module ./packaging

NEWEST ?= 26.05
test-newest: build ## Run the end-to-end tests on Debian testing's Slurm, which must be NEWEST
	@$(INSTALL) slurm namespaces testing released
	$(call E2E_ON,testing,$(NEWEST))

test-vm: build ## Boot nodes in virtual machines with a real kernel, systemd and cloud-init
	@$(INSTALL) slurm namespaces trixie
	scripts/build-vm-image.sh
	$(GO_TEST) -count=1 -timeout 60m -v -tags e2e,vm ./internal/e2e -exec '$(CURDIR)/scripts/with-debian.sh trixie' \
		-run '^TestVM$$' -args -programs='$(CURDIR)/bin' -slurm=24.11

lint: ## Run go vet, golangci-lint with the import rules, shellcheck and the go.mod check
	@$(INSTALL) shellcheck golangci-lint
	go vet -tags $(ALL_TAGS) ./...
	golangci-lint run --build-tags $(ALL_TAGS) ./...
	scripts/check-slim.sh
	shellcheck .ci/run $$(find examples internal packaging scripts -name cdk.out -prune -o -name '*.sh' -print)
	go mod tidy -diff

synth: ## Synthesize the stack and the starter cluster, with no credentials and no Docker
	@$(INSTALL) node cdk
	$(WITHOUT_AWS) cdk synth --quiet --no-lookups --no-notices $(CDK_FLAGS)
	cd examples/starter && $(WITHOUT_AWS) cdk synth --quiet --no-lookups --no-notices

BENCH ?= .
GO_BENCH = $(WITHOUT_AWS) go test -tags e2e -p 1 -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 90m
bench: ## Run every benchmark, or those that match BENCH; the end-to-end ones run on Slurm 24.11
	@$(INSTALL) slurm namespaces trixie
	$(GO_BENCH) $$(go list -tags e2e ./... | grep -v /internal/e2e$$)
	$(GO_BENCH) ./internal/e2e -exec '$(CURDIR)/scripts/with-debian.sh trixie' -args -slurm=24.11

RUNS ?= 100000
LIKE_AWS ?= false
soak: ## Play RUNS seeds of the fault simulation, 100,000 by default; LIKE_AWS=true gives all AWS's delays
	go test -count=1 -timeout 0 -v -run Promises ./internal/sim/faultsim -runs $(RUNS) -like-aws=$(LIKE_AWS)

safeguards: ## Take out each safeguard in turn, and require the fault simulation to notice
	go run ./scripts/safeguards

chaos: ## Run 500 real jobs on a local cluster under random faults, with AWS's modelled delays
	@$(INSTALL) slurm iam-simulate
	$(WITHOUT_AWS) go test -count=1 -timeout 30m -v -tags e2e,chaos -run TestChaos ./internal/e2e -args -like-aws

release: ## Build archives, .deb and .rpm for amd64 and arm64, and the stack's archive, into dist/; VERSION=v1.2.3 names them
	@$(INSTALL) nfpm node
	rm -rf dist
	packaging/release.sh dist amd64 arm64 stack

smoke-aws: build ## On a deployed cluster's head node: run real jobs on a few small instances
	PATH="$(CURDIR)/bin:$$PATH" scripts/smoke-aws.sh

tools: ## Install whichever tools the tests need and the machine lacks
	@$(INSTALL) slurm namespaces snakemake shellcheck chromium tmux promtool moto golangci-lint node dynalite cdk iam-simulate cfn-lint aws nfpm trixie

clean: ## Remove what was built; the tools stay in .tools/
	rm -rf bin build dist cdk.out examples/starter/cdk.out
