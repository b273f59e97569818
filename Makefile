PYTHON ?= python3
JOBS ?= $(shell nproc)
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export PIP_DISABLE_PIP_VERSION_CHECK := 1

# From version 51 on, it makes every command of ansible-core 2.19 and newer print a warning about DSA.
CRYPTOGRAPHY := 'cryptography<51'
# The tests have no network, so all that they run is installed beforehand.
HOST_PYTHONS := .envs/python-3.8/bin/python3 .envs/python-3.13/bin/python3
OUTER_CORES := .envs/core-2.15/.complete .envs/core-2.22/.complete

.PHONY: demo test lint pytest faults model bench matrix docs test-tools system-packages

demo: .venv/bin/ansible-playbook
	examples/demo.sh

test:
	$(MAKE) --jobs 3 --output-sync lint test-tools
	tools/run-tests $(JOBS) -m 'not slow'

lint: .venv/.complete
	ruff check
	ruff format --check
	mypy
	ansible-lint
	antsibull-changelog lint
	antsibull-changelog lint-changelog-yaml --strict changelogs/changelog.yaml

# The slow tests too. Choose some with, for example: make pytest ARGS="tests/lab -k rollback"
pytest: test-tools .venv/.recipes
	tools/run-tests $(JOBS) $(ARGS)

# Every fault in every phase. `make test` runs a seeded sample.
faults: .venv/.complete system-packages
	DFLASH_FAULTS=all tools/run-tests $(JOBS) tests/lab/test_faults.py tests/lab/test_guard_races.py \
		tests/lab/test_queue_faults.py tests/integration/files/test_cuts.py --verbose

# The model of going back, at length. `make test` runs about 200 simulated steps.
model: .venv/.complete system-packages
	DFLASH_MODEL_STEPS=10000 DFLASH_LAB_STEPS=200 tools/run-tests $(JOBS) tests/model/test_going_back.py \
		tests/model/test_queue.py -rP

# Choose parts with, for example: make bench ARGS="1 8 far --laps 5 --ours-only"
bench: .venv/.complete system-packages .envs/bench/.complete .envs/wheels/.complete
	PYTHONPATH=.:tests tests/isolate python -m benchmark $(ARGS)

# Every pair of ansible-core and host Python. `make test` runs only the oldest pair and the newest.
matrix: .venv/.complete system-packages $(HOST_PYTHONS) $(OUTER_CORES) .envs/core-2.18/.complete
	DFLASH_FULL_MATRIX=1 tools/run-tests $(JOBS) tests/lab/test_versions.py --verbose

docs: .venv/.complete
	python -m tools.generate_docs
	antsibull-changelog generate

test-tools: .venv/.complete system-packages $(HOST_PYTHONS) $(OUTER_CORES) .envs/importer/.complete
test-tools: .envs/openmpi/bin/mpirun .envs/awx/.complete .envs/wheels/.complete

system-packages: | .venv/bin/pip
	tools/install-packages openssh-client openssh-server lxc uidmap sudo tini iproute2 procps git locales rclone rsync strace \
		xfsprogs

.venv/bin/pip:
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || tools/install-packages python3-venv
	$(PYTHON) -m venv .venv

.venv/bin/ansible-playbook: | .venv/bin/pip
	.venv/bin/pip install --quiet 'ansible-core>=2.15' click $(CRYPTOGRAPHY)

.venv/.complete: requirements-dev.txt | .venv/bin/pip
	@.venv/bin/python -c 'import sys; sys.version_info >= (3, 11) or sys.exit("The tests need Python 3.11 or newer. Remove .venv, then: make test PYTHON=python3.11")'
	.venv/bin/pip install --quiet --requirement $<
	touch $@

# The frameworks of docs/recipes.md, which only slow tests use.
.venv/.recipes: requirements-recipes.txt .venv/.complete
	.venv/bin/pip install --quiet --requirement $< --constraint requirements-dev.txt
	touch $@

.envs/python-%/bin/python3:
	tools/find-python $* .envs/python-$*

# Debian 12 has Open MPI 4, whose mpirun is another program. Without this, the tests that need it skip, or fail in CI.
.envs/openmpi/bin/mpirun:
	if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --prefix $(CURDIR)/.envs/openmpi --override-channels --channel conda-forge openmpi=5; \
	else echo "Not installing Open MPI 5: that needs micromamba." >&2; fi

# Each ansible-core runs on the newest Python that it supports.
.envs/core-2.15/.complete: | .envs/python-3.11/bin/python3
.envs/core-2.15/.complete: RUNNER := ansible-runner==2.4.0 # As in AWX 24.6.1.
.envs/core-2.18/.complete .envs/core-2.22/.complete: | .envs/python-3.13/bin/python3
.envs/core-%/.complete:
	$| -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --no-compile 'ansible-core~=$*.0' $(CRYPTOGRAPHY) $(RUNNER)
	touch $@

.envs/importer/.complete: requirements-importer.txt | .envs/python-3.11/bin/python3
	$| -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --no-compile --requirement $<
	touch $@

# The modules that awx/apply.yml calls. PyPI has awx.awx 24.6.1 only as a part of the package ansible.
.envs/awx/.complete: | .venv/bin/pip
	.venv/bin/pip install --quiet --upgrade --target $(@D) --no-deps --no-compile ansible==12.3.0
	touch $@

# What pip needs to build and install dflash-ops with no network.
.envs/wheels/.complete: pyproject.toml | .venv/bin/pip
	.venv/bin/pip wheel --quiet --wheel-dir $(@D) ansible-core click hatchling
	touch $@

# The benchmark's peers. PyPI has community.proxmox only as a part of the package ansible.
.envs/bench/.complete: | .venv/bin/pip
	.venv/bin/pip install --quiet --upgrade --target $(@D) mitogen==0.3.54 paramiko==5.1.0 $(CRYPTOGRAPHY)
	.venv/bin/pip install --quiet --upgrade --target $(@D) --no-deps --no-compile ansible==12.3.0
	touch $@
