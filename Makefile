# Needs only Go and GNU make 3.81 or later. `make help` lists the targets.

GO ?= go
# Packages that test, test-race, test-long, vet, lint and generate cover.
PKGS ?= ./...
# The real controllers are a module of their own, which vet and lint cover unless PKGS is narrowed.
CONTROLLERS = $(if $(filter ./... ./test/...,$(PKGS)),test/controllers)
# Extra arguments: for the program in demo, lab and bench, and for go test in the test targets.
ARGS ?=
PLATFORMS ?= linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

# Empty outside a git checkout, where the program falls back on Go's build information.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS = $(if $(VERSION),-X github.com/machinetui/machinetui/internal/cli.version=$(VERSION))

# The slow packages mostly wait on an API server, so three at a time keep two cores busy.
TEST_FLAGS ?= -p 3 -timeout 40m
# In CI, what shares state between goroutines runs under the race detector, and the rest without.
RACE_PKGS = ./actions ./watch ./internal/fleet ./internal/journal ./internal/source
# The dashboard does its work in commands. These of its tests run each kind of command.
RACE_UI_TESTS = Planning|Planned|OneJob|LogsAre|ListKeeps|Rewind|FollowsAJob
E2E_PKGS = ./test/e2e
REAL_PKGS = ./test/real
PLAIN_PKGS = $(filter-out $(shell $(GO) list $(RACE_PKGS) $(E2E_PKGS) $(REAL_PKGS)),$(shell $(GO) list ./...))
# Lint has run vet already. GOGC reaches the API servers too, which spend much of their start collecting.
CI_TEST = GOGC=300 $(GO) test -vet=off -count=1 -p 2 -timeout 30m

CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/machinetui
LINT_VERSION = v2.13.2
GORELEASER ?= $(GO) run github.com/goreleaser/goreleaser/v2@v2.11.2
GOVULNCHECK ?= $(GO) run golang.org/x/vuln/cmd/govulncheck@v1.1.4
LINT = $(CACHE)/golangci-lint-$(LINT_VERSION)/golangci-lint

.PHONY: help demo build install test test-race test-long test-ci ci-e2e ci-real ci-race ci-plain vet lint generate lab bench cross vulncheck dist dist-extras release clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' Makefile

demo: build ## Open the dashboard on a simulated cluster
	@bin/machinetui --demo $(ARGS)

build: ## Build bin/machinetui
	$(GO) build -ldflags '$(LDFLAGS)' -o bin/machinetui ./cmd/machinetui

install: ## Install into GOBIN, also as an oc and kubectl plugin
	$(GO) install -ldflags '$(LDFLAGS)' ./cmd/machinetui
	@dir=$$(dirname "$$($(GO) list -f '{{.Target}}' ./cmd/machinetui)") && \
		ln -sf machinetui "$$dir/oc-machinetui" && ln -sf machinetui "$$dir/kubectl-machinetui" && \
		echo "Installed machinetui, oc-machinetui and kubectl-machinetui in $$dir"

test: ## Run every test; the first run fetches the servers and builds the real controllers
	$(GO) test $(TEST_FLAGS) $(PKGS) $(ARGS)

test-race: ## Run every test under the race detector
	$(GO) test -race $(TEST_FLAGS) $(PKGS) $(ARGS)

test-long: ## Run every test and the binary under the race detector, with soaks and random seeds
	MACHINETUI_LONG=1 $(GO) test -race -count=1 -p 2 -timeout 150m $(PKGS) $(ARGS)

test-ci: ## Run each test once, the concurrent ones under the race detector
	@$(MAKE) --no-print-directory -k -j 2 ci-real ci-e2e ci-race ci-plain

ci-e2e:
	$(CI_TEST) $(E2E_PKGS) $(ARGS)

ci-real:
	$(CI_TEST) $(REAL_PKGS) $(ARGS)

ci-race:
	$(CI_TEST) -race $(RACE_PKGS) $(ARGS)
	$(CI_TEST) -race -run '$(RACE_UI_TESTS)' ./ui $(ARGS)

ci-plain:
	@$(CI_TEST) $(PLAIN_PKGS) $(ARGS)

vet: ## Run go vet
	$(GO) vet $(PKGS)
	$(if $(CONTROLLERS),$(GO) -C $(CONTROLLERS) vet .)

lint: ## Run golangci-lint; the first run installs it
	@test -x '$(LINT)' || { echo 'Installing golangci-lint $(LINT_VERSION)'; \
		GOBIN='$(CACHE)/golangci-lint-$(LINT_VERSION)' $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION); }
	'$(LINT)' run $(PKGS)
	$(if $(CONTROLLERS),cd $(CONTROLLERS) && '$(LINT)' run)

generate: ## Rewrite the generated docs, golden frames and the README's picture
	UPDATE=1 $(GO) test $(TEST_FLAGS) -count=1 -run 'Generated|Golden' $(PKGS)

lab: ## Serve the demo cluster on a real API server until Ctrl+C; ARGS=-real adds the real controllers
	@$(GO) build -o bin/lab ./hack/lab
	@exec bin/lab $(ARGS)

bench: build ## Time the screen, a slow link, files, jobs and sick fleets; ARGS=-only=PART runs one
	@$(GO) build -o bin/bench ./hack/bench
	@exec bin/bench $(ARGS)

cross: ## Compile for every other platform of a release
	$(foreach p,$(PLATFORMS),GOOS=$(word 1,$(subst /, ,$(p))) GOARCH=$(word 2,$(subst /, ,$(p))) $(GO) build -o /dev/null ./cmd/machinetui &&) true

vulncheck: ## Look for known vulnerabilities in the code that is linked
	$(GOVULNCHECK) ./cmd/machinetui

dist: ## Build the archives, packages, checksums and krew manifest in dist/
	$(GORELEASER) release --snapshot --clean $(ARGS)

# What the archives hold besides the program and the manual.
dist-extras: build
	mkdir -p bin/extras/completions
	for shell in bash fish zsh; do bin/machinetui completion $$shell >bin/extras/completions/machinetui.$$shell || exit; done
	cp bin/machinetui bin/extras/
	ln -sf machinetui bin/extras/oc-machinetui
	ln -sf machinetui bin/extras/kubectl-machinetui

release: ## Publish the tag that is checked out; needs GITHUB_TOKEN
	$(GORELEASER) release --clean $(ARGS)

clean: ## Remove bin/ and dist/
	rm -rf bin dist
