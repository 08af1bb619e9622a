export CGO_ENABLED := 0

LINT_VERSION := 2.12.2
LINT := bin/tools/golangci-lint-$(LINT_VERSION)
TENSORFLOW_VERSION ?= 2.19.1
TENSORFLOW_PYTHON ?= bin/tools/tensorflow-$(TENSORFLOW_VERSION)/bin/python
SDK_PYTHON ?= bin/tools/sdk/bin/python
PROMETHEUS ?= bin/tools/prometheus-server/bin/prometheus
# Where the binaries that go into images are.
LINUX_BIN := $(if $(filter Linux,$(shell uname -s)),bin,bin/linux)
# Our own operator must pass the recommended requirements too. Another build is judged as certify judges it.
ANOTHER_BUILD = $(filter --target% --binary% --image% --kubeconfig%,$(subst --target tfjoblab ,,$(subst --target=tfjoblab ,,$(ARGS) )))
STRICT = $(if $(ANOTHER_BUILD),,--strict)

.DEFAULT_GOAL := help
.PHONY: help build conformance test mutation harmless bench lint generate check-generated dist mutants
.PHONY: linux images kind-up kind-reload kind-down conformance-kind test-engine test-kubelet
.PHONY: test-tensorflow test-kueue test-volcano test-sdk test-prometheus

help: ## List the targets; ARGS='...' passes arguments to the suite
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/tfjoblab, bin/tfjob-operator and bin/faketf
	go build -ldflags '-s -w' -o bin/ ./cmd/...

conformance: build ## Certify the built-in operator and write out/
	bin/tfjoblab certify $(STRICT) $(ARGS)

test: ## Run every test that needs no container engine and has no test- target of its own
	go test -vet=off -timeout 20m ./...

# Tests run in their own folders, so the paths that they are given must be absolute.
paths = $(foreach name,$(1),$(name)='$(abspath $($(name)))')
REAL_TEST = go test -vet=off -tags real -count 1 -p 1 -timeout 30m -v

test-tensorflow: $(TENSORFLOW_PYTHON) ## Hold the operator and faketf against TensorFlow
	$(call paths,TENSORFLOW_PYTHON) $(REAL_TEST) -run TestRealTensorFlow ./operator ./emulator/faketf ./cmd/tfjoblab $(ARGS)

test-kueue: ## Run the operator under Kueue; needs KUEUE=BINARY KUEUE_MANIFESTS=DIR
	$(call paths,KUEUE KUEUE_MANIFESTS KUBEFLOW_BINARY KUBEFLOW_MANIFESTS) $(REAL_TEST) -run TestRealKueue ./operator $(ARGS)

test-volcano: ## Play gangs under Volcano and its stand-in; needs VOLCANO=BINARY VOLCANO_MANIFEST=FILE
	$(call paths,VOLCANO VOLCANO_MANIFEST) $(REAL_TEST) -run TestRealVolcano ./operator $(ARGS)

test-sdk: $(SDK_PYTHON) ## Drive the operator with Kubeflow's Python SDK; needs KUBEFLOW_SDK=DIR
	$(call paths,SDK_PYTHON KUBEFLOW_SDK) $(REAL_TEST) -run TestRealSDK ./operator $(ARGS)

test-prometheus: $(PROMETHEUS) ## Hold the alert rules and the dashboard against Prometheus
	$(call paths,PROMETHEUS) $(REAL_TEST) -run TestRealPrometheus ./operator $(ARGS)

# Takes the packages, and what the user can do instead.
define conda_environment
	@command -v micromamba >/dev/null || { echo 'Install micromamba, or set $(2).'; exit 2; }
	micromamba create -q -y -p $(abspath $(@D)/..) --override-channels -c conda-forge $(1)
endef

bin/tools/tensorflow-%/bin/python:
	$(call conda_environment,tensorflow-cpu=$*,TENSORFLOW_PYTHON to a Python that has TensorFlow)

bin/tools/sdk/bin/python:
	$(call conda_environment,python=3.12 'python-kubernetes<36' retrying six pytest,SDK_PYTHON to a Python that has pytest and what the SDK needs)

bin/tools/prometheus-server/bin/prometheus:
	$(call conda_environment,prometheus,PROMETHEUS to the path of prometheus)

linux: build
	[ $(LINUX_BIN) = bin ] || GOOS=linux go build -ldflags '-s -w' -o $(LINUX_BIN)/ ./cmd/faketf ./cmd/tfjob-operator

images: linux ## Write bin/faketf-image.tar and bin/tfjob-operator-image.tar, with no engine
	go run ./conformance/internal/site/docker/image/write $(LINUX_BIN)/faketf $(LINUX_BIN)/tfjob-operator

conformance-kind: linux ## Certify the operator as installed on kind, and write out/
	bin/tfjoblab certify --cluster kind $(STRICT) $(ARGS)

kind-up: linux ## Make a kind cluster unless it is there, and install the operator
	bin/tfjoblab up --cluster kind --manifests operator/deploy $(ARGS)

kind-reload: | bin/tfjoblab ## Rebuild the operator and roll it out on kind
	GOOS=linux go build -ldflags '-s -w' -o $(LINUX_BIN)/ ./cmd/tfjob-operator
	bin/tfjoblab reload $(ARGS)

kind-down: | bin/tfjoblab ## Delete the kind cluster
	bin/tfjoblab down --cluster kind $(ARGS)

test-engine: images ## Test --image and the kind loop against a container engine
	go test -vet=off -tags engine -count 1 -timeout 30m -run TestEngine ./cmd/tfjoblab $(ARGS)

test-kubelet: build ## Play the same pods on the emulated node and on kind, and compare their statuses
	go test -vet=off -tags engine -count 1 -timeout 30m -parallel 8 ./conformance/internal/site/kind/parity $(ARGS)

bin/tfjoblab:
	$(MAKE) build

mutation: build mutants ## Check that each faulty variant of the operator fails its requirement
	bin/tools/mutants faulty bin/tfjoblab $(ARGS)

harmless: build mutants ## Check that each harmless variant passes the whole suite
	bin/tools/mutants harmless bin/tfjoblab $(ARGS)

bench: ## Measure operators under load; ARGS=--help lists the flags
	go build -ldflags '-s -w' -o bin/ ./cmd/tfjob-operator ./cmd/faketf
	go build -ldflags '-s -w' -o bin/tools/ ./conformance/internal/tools/bench
	bin/tools/bench $(ARGS)

mutants:
	go build -ldflags '-s -w' -o bin/tools/ ./operator/internal/mutants

# Cached findings hold absolute paths. Once those are gone the linter ignores nolint comments, so each path has its own cache.
lint: $(LINT) ## Run go vet and golangci-lint
	go vet -tags engine,real ./...
	GOLANGCI_LINT_CACHE='$(CURDIR)/bin/tools/lint-cache$(CURDIR)' $(LINT) run

generate: ## Refresh the CRD, the deep copies and the generated docs
	go generate ./...

check-generated: ## Fail if a generated file or go.mod is out of date
	@snapshot() { git ls-files -z --cached --others --exclude-standard | xargs -0 git hash-object; }; \
	before=$$(snapshot) && go generate ./... && go mod tidy -diff && [ "$$before" = "$$(snapshot)" ] || \
	{ git status --short; echo 'Out of date: run `make generate` and `go mod tidy`, and commit the result.'; exit 1; }

dist: ## Build the release archives, the images, the chart and the install manifest in dist/
	scripts/dist.sh

# conda-forge has it built, which saves minutes.
$(LINT):
	mkdir -p bin/tools
	if command -v micromamba >/dev/null; then \
		micromamba create -q -y -p $(CURDIR)/bin/tools/.conda --override-channels -c conda-forge golangci-lint=$(LINT_VERSION) && \
		cp bin/tools/.conda/bin/golangci-lint $@; \
	else \
		GOBIN=$(CURDIR)/bin/tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION) && \
		mv bin/tools/golangci-lint $@; \
	fi
