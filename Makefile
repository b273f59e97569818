PYTHON ?= python3
JOBS ?= $(shell nproc)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test lint pytest

demo: .venv/bin/ansible-playbook
	examples/demo.sh

test: lint pytest

lint: .venv/.complete
	ruff check
	ruff format --check
	mypy
	ansible-lint --offline --profile production

# Choose tests with, for example: make pytest ARGS="tests/lab -k rollback"
pytest: .venv/.complete
	tools/install-packages openssh-client openssh-server lxc uidmap sudo tini iproute2 procps
	tools/run-tests $(JOBS) $(ARGS)

.venv/bin/pip:
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || tools/install-packages python3-venv
	$(PYTHON) -m venv .venv

.venv/bin/ansible-playbook: | .venv/bin/pip
	.venv/bin/pip install --quiet 'ansible-core>=2.15'

.venv/.complete: requirements-dev.txt | .venv/bin/pip
	@.venv/bin/python -c 'import sys; sys.version_info >= (3, 11) or sys.exit("The tests need Python 3.11 or newer. Remove .venv, then: make test PYTHON=python3.11")'
	.venv/bin/pip install --quiet --requirement $<
	touch $@
