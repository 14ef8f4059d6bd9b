# Every target sets up what it needs, and skips what is already there.

BIN := .venv/bin
BUILD = $(BIN)/gatecell images build $(IMAGES)

demo soak wheel beside: IMAGES := gatecell/python
bench: IMAGES := gatecell/data

.PHONY: help demo test test-cluster test-deploy soak bench lint wheel beside server-image stubs
.PHONY: images engine clients services venv constraints install-check
.NOTPARALLEL:

help:
	@sed -n 's/^\([a-z-]*\):.*## /make \1\t/p' Makefile | expand -t 22

demo: stubs images ## Start a server and show four calls
	@$(BIN)/python examples/demo.py

test: stubs images clients services ## Run the tests; ARGS goes to pytest
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

test-cluster: stubs images services ## Test cells and manifests on a real Kubernetes node, as root
	scripts/test-cluster $(ARGS)

test-deploy: stubs images ## Run the server's image under systemd and Compose
	scripts/cluster.d/conda $(CURDIR)/.tools/compose docker-compose
	$(BIN)/pytest tests/deploy/host $(ARGS)

soak: stubs images ## Kill the server 100 times and make 5,000 calls; ARGS goes to pytest
	$(BIN)/pytest tests/faults -s --kills=100 --calls=5000 --minutes=30 $(ARGS)

bench: stubs images services ## Measure against peers; ARGS goes to python -m benchmarks
	@$(BIN)/python -m benchmarks $(ARGS)

lint: venv ## Check style, types, imports, protos and stubs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports
	$(BIN)/buf lint
	scripts/stubs --check

wheel: stubs images ## Build the wheel and try it on the oldest protobuf
	@scripts/wheel

install-check: stubs images ## Install from a wheel, a git URL and the lower bounds; use it unprivileged
	@scripts/install-check $(ARGS)

beside: stubs images ## Install the wheel beside AutoGen and CrewAI, and call from each
	@scripts/beside

server-image: stubs ## Build the server's image; NAME is its name
	deploy/image/build $(NAME)

stubs: venv ## Generate the Python stubs from protos/
	@scripts/stubs

# mmdebstrap is needed only with no registry in reach, which the first attempt finds out.
images: engine ## Build the images that are missing or stale
	@$(BUILD) || { ! command -v mmdebstrap >/dev/null \
		&& scripts/apt-install mmdebstrap debian-archive-keyring && $(BUILD); }

engine: venv ## Start a Docker engine if none answers
	@scripts/engine

# The broker, the console and MCP are tested with these real clients.
clients:
	@for pair in curl:curl git:git jq:jq node:nodejs npm:npm \
		chromium-headless-shell:chromium-headless-shell; do \
		command -v $${pair%:*} >/dev/null || scripts/apt-install $${pair#*:} \
		|| { echo "The tests need $${pair%:*}. Install it and try again." >&2; exit 1; }; done
	@scripts/node-example
	@scripts/mcp-clients

services:
	@scripts/postgres-server
	@scripts/s3-server
	@scripts/promtool

venv: ## Install gatecell and its development tools into .venv
	@scripts/venv .venv "pyproject.toml constraints.txt .python-version" -c constraints.txt -e ".[dev]"

constraints: ## Pin the versions now in .venv
	@scripts/constraints
