export CGO_ENABLED := 0

.DEFAULT_GOAL := help
.PHONY: help build conformance test

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/tfjoblab, bin/tfjob-operator and bin/faketf
	go build -ldflags '-s -w' -o bin/ ./cmd/...

conformance: build ## Certify the built-in operator and write out/
	bin/tfjoblab certify --out out $(ARGS)

test: ## Run every test that needs no container engine
	go test ./...
