OPA_VERSION := $(shell go list -m -f '{{.Version}}' github.com/open-policy-agent/opa)
REGAL_VERSION := v0.42.0
ACTIONLINT_VERSION := v1.7.12
GOLANGCI_LINT_VERSION := v2.15.0

export PATH := $(CURDIR)/bin:$(PATH)
INSTALL := GOBIN=$(CURDIR)/bin go install
# The tests mostly wait for other processes, so more of them than there are cores can run at once.
GOTEST := go test -parallel 4 -timeout 30m

VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
# This is a count, because Go before 1.27 may report the end of a duration as a failure (go.dev/issue/75804).
FUZZTIME ?= 20000x
# The race detector makes each start of mcpgate ten times slower, so it gets the black-box tests in which things
# happen at once. RACE_FILES='test/*_test.go' runs them all.
RACE_FILES ?= $(patsubst %,test/%_test.go,accounts catalog console_hosts faults listen_race remote_faults report \
	requests service signin state unprompted)

.PHONY: build demo test race e2e fuzz soak lint bench dist

build:
	CGO_ENABLED=0 go build -trimpath -o bin/mcpgate ./cmd/mcpgate

demo: build
	@go run ./test/demo

test: bin/opa
	bin/opa test --strict-builtin-errors --fail-on-empty --timeout 1m -b rego bundles/support-bot
	bin/opa test --strict-builtin-errors --fail-on-empty --timeout 1m -b rego bundles/company-baseline
	$(GOTEST) ./...

race: bin/opa
	$(GOTEST) -race ./pkg/...
	$(GOTEST) -race ./test -run "^($$(sed -n 's/^func \(Test[[:alnum:]]*\).*/\1/p' $(RACE_FILES) | paste -sd '|' -))$$"

e2e: bin/opa
	$(GOTEST) -count 1 -tags e2e ./test/e2e ./pkg/internal/detect

fuzz:
	@set -e; grep -roE --include '*_test.go' '^func Fuzz\w+' pkg | while IFS=': ' read -r file _ target; do \
		echo $$target; go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x ./$$(dirname $$file); \
	done

soak:
	go test -count 1 -parallel 4 -timeout 2h -v -run 'Fault|Limit' ./test -soak

lint: bin/opa bin/regal bin/golangci-lint bin/actionlint
	go mod tidy -diff
	go vet -tags e2e ./...
	bin/golangci-lint run
	bin/opa check --strict -b rego bundles/support-bot
	bin/opa check --strict -b rego bundles/company-baseline
	bin/regal lint rego bundles
	bin/actionlint docs/examples/policy.yml

bench: build
	go run ./test/bench
	go test -run '^$$' -bench . -count 5 ./pkg/internal/policy
	go test -run '^$$' -bench . -benchtime 200ms ./pkg/internal/detect

dist:
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=mcpgate_$(VERSION)_$${os}_$$arch; echo $$name; \
		GOOS=$$os GOARCH=$$arch CGO_ENABLED=0 go build -trimpath -o dist/build/ \
			-ldflags "-s -w -X $$(go list -m)/pkg/internal/command.released=$(VERSION)" ./cmd/mcpgate; \
		git archive -o dist/$$name.$$([ $$os = windows ] && echo zip || echo tar.gz) --prefix $$name/ \
			--add-file dist/build/* HEAD README.md CHANGELOG.md docs; \
		rm -r dist/build; \
	done
	cd dist && shasum -a 256 mcpgate_* > SHA256SUMS

# Tools are built apart from the module, so that their dependencies stay out of it.
bin/opa: go.mod
	$(INSTALL) github.com/open-policy-agent/opa@$(OPA_VERSION)

bin/regal: Makefile
	$(INSTALL) github.com/open-policy-agent/regal@$(REGAL_VERSION)

bin/actionlint: Makefile
	$(INSTALL) github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION)

bin/golangci-lint: Makefile
	$(INSTALL) github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
