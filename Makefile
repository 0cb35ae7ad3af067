MODULES := $(patsubst %/go.mod,%,$(wildcard ./go.mod */go.mod integration/*/go.mod))
# What users build; the other modules start servers, and need a Unix-like host.
SHIPPED := $(filter . redlock%,$(MODULES))
# The integration module takes longest and mostly waits, so it starts first and the others run beside it.
MODULE_TESTS := $(addprefix test/,integration $(filter-out integration,$(MODULES)))

GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
TESTFLAGS ?=
FUZZTIME ?= 30s

# The embedded nodes' Lua interpreter is not ours to check for races, and is many times slower if it is.
# Unchecked code would allocate behind the detector's back, but for GOEXPERIMENT. The lint target runs go vet.
GO_TEST = GOEXPERIMENT=nosizespecializedmalloc go test -vet=off -race -gcflags='github.com/yuin/gopher-lua/...=-race=false' -count=1 -timeout 30m $(TESTFLAGS) ./...

# Runs $(2) in each module of $(1), and fails at the end if any run failed.
in_each = status=0; for module in $(1); do echo "== $$module"; (cd $$module && $(2)) || status=1; done; exit $$status

.PHONY: help demo test integration-test bench soak fuzz cross lint $(MODULE_TESTS)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-18s%s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Watch workers share a lock while nodes fail (needs only Go)
	go run ./cmd/redlock demo

test: ## Test every module, on redis-server or Docker (TESTFLAGS=-v lists the tests)
	@scripts/ensure-redis.sh
	@$(MAKE) --no-print-directory --keep-going --jobs 3 $(MODULE_TESTS)
	@echo "== integration, too large for the race detector"; go -C integration test -count=1 $(TESTFLAGS) -run 'CallsThatPileUp|GreatManyNames' .

$(MODULE_TESTS): test/%:
	@cd $* && $(GO_TEST)

integration-test: ## Run the integration suite on Docker containers
	@docker info >/dev/null || { echo "integration-test needs a running Docker engine; 'make test' can use redis-server instead." >&2; exit 1; }
	@$(call in_each,$(filter integration%,$(MODULES)),REDLOCK_BACKEND=docker $(GO_TEST) -p 1)

bench: ## Measure latency and throughput beside other libraries (flags go in ARGS)
	@scripts/ensure-redis.sh
	cd bench && go run . $(ARGS)

soak: ## Run 100,000 simulated schedules, then faults, eviction and roll-outs on real servers (100 minutes)
	@scripts/ensure-redis.sh
	go test ./internal/sim -count=1 -timeout 3h -v -run TestSchedules -schedules 100000
	cd integration && go test ./faultrun -count=1 -timeout 30m -v -run TestFaultRun -fault-run 10m
	cd integration && go test ./eviction -count=1 -timeout 30m -v -eviction-run 1m
	cd integration && go test . -count=1 -v -run FleetUnderLoad -roll-out-guard 10s

fuzz: ## Run each fuzz target for FUZZTIME (30s)
	@$(call in_each,$(MODULES),"$(CURDIR)/scripts/fuzz.sh" $(FUZZTIME))

cross: ## Build for Linux, macOS and Windows
	@set -e; for os in linux darwin windows; do for arch in amd64 arm64; do for module in $(SHIPPED); do \
		echo "== $$module $$os/$$arch"; GOOS=$$os GOARCH=$$arch go -C $$module build ./...; \
	done; done; done

lint: ## Run go vet and golangci-lint on every module
	@$(call in_each,$(MODULES),go vet ./... && $(GOLANGCI_LINT) run ./...)
