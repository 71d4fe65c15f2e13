PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: bench test quick compiled model turns parity aws charts folders rehearsals installs demo lint venv lock

# Tests often wait for a server, so a third worker keeps two cores busy.
test: compiled
	$(BIN)/pytest --numprocesses=3 $(ARGS)

# The tests that need no cluster, plugin, peer or server.
quick: compiled
	$(BIN)/pytest --numprocesses=2 --dist=worksteal --quick $(ARGS)

# Where PYTHONDONTWRITEBYTECODE is set, every process of a test would compile each edited file again.
compiled: $(INSTALLED)
	$(BIN)/python -m compileall -q hclk8s tests/support

# Random histories against a model of the rules. SEEDS is one number or a range.
SEEDS ?= 1-20
model: ROUNDS ?= 20
model: compiled
	HCLK8S_TEST_SEEDS=$(SEEDS) HCLK8S_TEST_ROUNDS=$(ROUNDS) \
		$(BIN)/pytest --numprocesses=2 tests/model --ignore=tests/model/test_turns.py $(ARGS)

# Random histories that hclk8s and PEER, opentofu or terraform, apply in turns. BACKENDS is "all", or names with commas.
BACKENDS ?= all
PEER ?= opentofu
turns: ROUNDS ?= 3
turns: compiled
	HCLK8S_TEST_SEEDS=$(SEEDS) HCLK8S_TEST_ROUNDS=$(ROUNDS) HCLK8S_TEST_BACKENDS="$(BACKENDS)" HCLK8S_TEST_PEER=$(PEER) \
		$(BIN)/pytest --numprocesses=2 --maxschedchunk=1 --verbose --durations=0 tests/model/test_turns.py $(ARGS)

# Every resource type and data source, through OpenTofu and through hclk8s.
parity: compiled
	$(BIN)/pytest tests/parity $(ARGS)

# The aws plugin against moto, beside OpenTofu. It downloads 300 MB, which unpack to 1.3 GB.
aws: $(INSTALLED)
	$(BIN)/pytest tests/aws $(ARGS)

# Installs and upgrades each chart in CHARTS/NAME/{old,new}, with Helm as the plans' witness, and writes those to PLANS.
# The charts are other people's, so they run in a network namespace that has only loopback. That takes Linux.
PLANS ?= build/plans
charts: compiled
	@test -d "$(CHARTS)" || { echo "Name a folder of charts: make charts CHARTS=FOLDER"; exit 2; }
	$(BIN)/python -m tests.charts.programs
	HCLK8S_TEST_CHARTS="$(CHARTS)" HCLK8S_TEST_PLANS="$(PLANS)" HCLK8S_TEST_SANDBOX= unshare --net --map-root-user \
		sh -c 'ip link set lo up && exec "$$@"' - $(BIN)/pytest --verbose --durations=0 tests/charts $(ARGS)

# Validates each module in FOLDERS beside OpenTofu, with the plugins in the mirror PLUGINS, and with only loopback too.
folders: compiled
	@test -d "$(FOLDERS)" -a -d "$(PLUGINS)" || { echo "Name both: make folders FOLDERS=FOLDER PLUGINS=MIRROR"; exit 2; }
	$(BIN)/python -c 'from tests.support.commands import Tofu; Tofu()'
	HCLK8S_TEST_FOLDERS="$(FOLDERS)" HCLK8S_TEST_PLUGINS="$(PLUGINS)" HCLK8S_TEST_SANDBOX= unshare --net --map-root-user \
		sh -c 'ip link set lo up && exec "$$@"' - $(BIN)/pytest --verbose tests/folders $(ARGS)

# Rehearses each root module in FOLDERS on a new sandbox, with only loopback too. ARGS may name some, or be --help.
rehearsals: compiled
	@test -d "$(FOLDERS)" -a -d "$(PLUGINS)" || { echo "Name both: make rehearsals FOLDERS=FOLDER PLUGINS=MIRROR"; exit 2; }
	$(BIN)/python -m tests.charts.programs
	unshare --net --map-root-user sh -c 'ip link set lo up && exec "$$@"' - \
		$(BIN)/python -m tests.folders.rehearse --folders="$(FOLDERS)" --plugins="$(PLUGINS)" $(ARGS)

# Installs the last commit for PYTHON, from a wheel and from a git URL, and runs a mixed folder with each.
installs: $(INSTALLED)
	$(BIN)/python scripts/check_installs.py $(PYTHON) $(ARGS)

demo: $(INSTALLED)
	$(BIN)/python scripts/demo.py

bench: compiled
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

venv: $(INSTALLED)

# The lock is used as constraints, so that setup.cfg alone says what is needed.
$(INSTALLED): setup.cfg requirements-dev.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hclk8s needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.lock --editable ".[sandbox,s3,gcs,azure,pg,dev]"
	touch $@

# Pins the newest versions that setup.cfg allows. Run it with the oldest supported Python.
lock:
	$(PYTHON) -m venv --clear build/lock
	build/lock/bin/python -m pip install --quiet --editable ".[sandbox,s3,gcs,azure,pg,dev]"
	echo '# Written by "make lock".' > build/lock/pins
	build/lock/bin/python -m pip list --format=freeze --exclude hclk8s --exclude pip --exclude setuptools >> build/lock/pins
	mv build/lock/pins requirements-dev.lock
	rm -rf build/lock
