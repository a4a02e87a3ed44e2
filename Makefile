OPA_VERSION := $(shell go list -m -f '{{.Version}}' github.com/open-policy-agent/opa)
REGAL_VERSION := v0.42.0
GOLANGCI_LINT_VERSION := v2.15.0

export PATH := $(CURDIR)/bin:$(PATH)
INSTALL := GOBIN=$(CURDIR)/bin go install
# The tests mostly wait for other processes, so more of them than there are cores can run at once.
GOTEST := go test -parallel 4 -timeout 30m

.PHONY: build demo test race e2e lint bench

build:
	CGO_ENABLED=0 go build -o bin/mcpgate ./cmd/mcpgate

demo: build
	@go run ./test/demo

test: bin/opa
	bin/opa test --strict-builtin-errors --fail-on-empty -b rego bundles/support-bot
	$(GOTEST) ./...

race: bin/opa
	$(GOTEST) -race ./...

e2e: bin/opa
	$(GOTEST) -count 1 -tags e2e ./test/e2e

lint: bin/opa bin/regal bin/golangci-lint
	go mod tidy -diff
	go vet -tags e2e ./...
	bin/golangci-lint run
	bin/opa check --strict -b rego bundles/support-bot
	bin/regal lint rego bundles

bench:
	go test -run '^$$' -bench . -count 5 ./pkg/...

# Tools are built apart from the module, so that their dependencies stay out of it.
bin/opa: go.mod
	$(INSTALL) github.com/open-policy-agent/opa@$(OPA_VERSION)

bin/regal: Makefile
	$(INSTALL) github.com/open-policy-agent/regal@$(REGAL_VERSION)

bin/golangci-lint: Makefile
	$(INSTALL) github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
