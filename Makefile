# Everything here runs against a compiled wheel, which is built and installed in $(VENV) as needed.
PYTHON ?= python3
VENV ?= .venv
BUILD ?= build
# The C optimisation level. OPT=0 builds sooner, and runs slower.
OPT ?= 2

BIN := $(VENV)/bin
QUIET_PIP := -m pip --quiet --disable-pip-version-check
PIP := $(BIN)/python $(QUIET_PIP)
# Most of what is installed is never imported. Python byte-compiles the rest, unless it may not keep the result.
INSTALL := $(PIP) install $(if $(PYTHONDONTWRITEBYTECODE),,--no-compile)
# The tests always may. Each of their two workers has one core.
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest
$(VENV)/dev-requirements $(VENV)/torch-requirements: INSTALL := $(PIP) install --no-compile
# The compiler has an environment of its own, so that it can run while $(VENV) is being filled.
TOOLS := $(BUILD)/tools
TORCH := torch==2.13.0
WHEELS := $(BUILD)/O$(OPT)/wheel
WHEEL = $$(ls $(WHEELS)/gpusim-*.whl)
# setup.py makes this folder once it has the C. GCC then leaves two files there for each part.
PARTS := $(BUILD)/O$(OPT)/parts
COUNT = $$(ls $(PARTS) | grep -c '$(1)')
STAGE = if [ ! -d $(PARTS) ]; then echo "translating Python to C"; \
	elif [ $(call COUNT,ltrans0\.o) = 0 ]; then echo "compiling the C"; \
	else echo "optimised $(call COUNT,ltrans\.o$$) of $(call COUNT,ltrans[0-9][0-9]*\.o$$) parts"; fi
# Folders are listed too, so that removing a file counts as a change.
SOURCES := setup.py setup.cfg pyproject.toml \
	$(shell find gpusim configs models traces -name __pycache__ -prune -o ! -name '* *' -print)

# Keep the source tree off Python's path, where it would shadow the wheel.
export PYTHONSAFEPATH := 1
unexport PYTHONPATH

.PHONY: run preview test quick lint oldest lab docs site benchmark wheel install install-dev install-lab clean

run: MEANWHILE := preview
run: install
	$(BIN)/gpusim run ampere/gemm-large

# The data folders become part of the package only in a wheel, so this adds them.
preview: $(VENV)/base-requirements
	test -e $(WHEELS)/built || { echo "While it compiles, here is a small run of the source as it is:"; \
		PYTHONPATH=. $(BIN)/python -B -c 'import gpusim.cli; gpusim.__path__ += ["."]; gpusim.cli.main()' run vecadd 2>/dev/null; }

test: install-dev
	GPUSIM_TEST_WHEEL=1 $(PYTEST) -n 2 $(ARGS)

# Each unit of the chip alone, from the source as it is: nothing is compiled.
quick: $(VENV)-quick/requirements
	$(VENV)-quick/bin/pytest -q $(addprefix tests/hardware/,engine core sm memory frontend) $(ARGS)

lint: $(VENV)/dev-requirements
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The oldest versions that setup.cfg allows go in front of the installed ones. Some have wheels for Python 3.11 only.
oldest: install-dev
	rm -rf $(BUILD)/oldest
	$(PIP) install --target $(BUILD)/oldest --only-binary :all: --no-compile --no-warn-conflicts \
		$$(sed -n '/^install_requires/,/^$$/s/>=\([0-9.]*\).*/==\1/p' setup.cfg)
	PYTHONPATH=$(abspath $(BUILD))/oldest PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(PYTEST) -q -m slow tests/test_tour.py

lab: install-lab
	$(BIN)/jupyter lab notebooks $(ARGS)

docs: install-dev
	PATH="$(abspath $(BIN)):$$PATH" python docs/run_notebooks.py
	$(MAKE) site

# With the notebooks as they are stored. The reference is read from the source, so nothing is compiled.
site: $(VENV)-docs/requirements
	PATH="$(abspath $(VENV))-docs/bin:$$PATH" mkdocs build --strict --site-dir $(BUILD)/site
	@echo "Open $(BUILD)/site/index.html"

benchmark: install
	$(BIN)/python benchmarks/speed.py $(ARGS)

wheel: $(WHEELS)/built

install: REQUIREMENTS := base-requirements
install-lab: REQUIREMENTS := all-requirements
install-dev: REQUIREMENTS := torch-requirements
install install-lab install-dev:
	@$(MAKE) --jobs=2 --silent $(WHEELS)/built $(VENV)/$(REQUIREMENTS) $(MEANWHILE)
	@$(MAKE) --silent $(VENV)/installed-O$(OPT)

clean:
	rm -rf $(BUILD) $(VENV) $(VENV)-quick $(VENV)-docs gpusim.egg-info

$(BIN)/python $(TOOLS)/bin/python $(VENV)-docs/bin/python $(VENV)-quick/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"gpusim needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(@:/bin/python=)

$(TOOLS)/requirements: pyproject.toml | $(TOOLS)/bin/python
	$| -c 'import tomllib; \
		print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")' > $@.txt
	$| $(QUIET_PIP) install --no-compile -r $@.txt
	touch $@

# Without build isolation, the object files of the last build can be used again.
$(WHEELS)/built: $(TOOLS)/requirements $(SOURCES)
	@echo "Compiling the simulator. The first time takes a minute or two."
	rm -rf $(WHEELS) $(PARTS)
	@(while sleep 15 >/dev/null 2>&1; do echo "After $$((seconds += 15)) s: $$($(STAGE))."; done) & \
	trap "kill $$!" EXIT; trap exit INT TERM; \
	MAKEFLAGS= GPUSIM_OPT=$(OPT) GPUSIM_BUILD_DIR=$(BUILD) \
		$(TOOLS)/bin/python $(QUIET_PIP) wheel --no-build-isolation --no-deps -w $(WHEELS) .
	touch $@

# The libraries that gpusim needs, and those of one extra. They are read from setup.cfg, so no wheel is needed.
$(VENV)/base-requirements $(VENV)/all-requirements $(VENV)/dev-requirements: $(VENV)/%-requirements: setup.cfg | $(BIN)/python
	@echo "Installing the libraries."
	$| -c 'import configparser; file = configparser.ConfigParser(); file.read("setup.cfg"); \
		print(file["options"]["install_requires"], file["options.extras_require"].get("$*", ""))' > $@.txt
	$(INSTALL) -r $@.txt
	touch $@

# On Linux, PyPI's torch brings gigabytes of CUDA. Unless pip has a copy on disk, take PyTorch's own CPU build.
$(VENV)/torch-requirements: $(VENV)/dev-requirements
	@echo "Installing PyTorch."
	$(INSTALL) $(TORCH) $$($(INSTALL) --dry-run --no-index --no-deps $(TORCH) >/dev/null 2>&1 || \
		echo --extra-index-url https://download.pytorch.org/whl/cpu)
	touch $@

$(VENV)-docs/requirements: setup.cfg | $(VENV)-docs/bin/python
	$| $(QUIET_PIP) install --editable ".[docs]"
	touch $@

$(VENV)-quick/requirements: setup.cfg | $(VENV)-quick/bin/python
	$| $(QUIET_PIP) install --editable . hypothesis pytest
	touch $@

$(VENV)/installed-O$(OPT): $(WHEELS)/built | $(BIN)/python
	rm -f $(VENV)/installed-O*
	$(PIP) install --force-reinstall --no-deps "$(WHEEL)"
	touch $@
