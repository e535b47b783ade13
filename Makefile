# Every target sets up what it needs under build/. `make help` lists them.

PYTHON ?= python3
WERROR ?= false

VENV := build/venv
TOOLS := build/tools
LINT := build/lint
NATIVE_WHEEL_DIR := build/native/dist
# Directories are listed too, so that deleting a file also causes a rebuild.
SOURCES := meson.build pyproject.toml \
	$(shell find csrc src -name __pycache__ -prune -o -print)
# Without a path among the arguments, pytest takes all of tests/.
PYTEST := -m pytest -q -p no:cacheprovider

export HYPOTHESIS_STORAGE_DIRECTORY := $(CURDIR)/build/hypothesis
export MYPY_CACHE_DIR := build/mypy
export RUFF_CACHE_DIR := build/ruff
# The kernels do not depend on Python, so the wheels of one architecture share their objects.
export CCACHE_DIR ?= $(CURDIR)/build/ccache
export CCACHE_NOHASHDIR := 1
# Under QEMU, compiling NumPy and pytest anew in every process would take longer than most tests.
unexport PYTHONDONTWRITEBYTECODE

# A built-in rule would try to make the folder loops/ out of loops.c.
MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.PHONY: help test demo faces objects api check-api pictures lint clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

test: $(VENV)/.installed ## Run the tests on this machine; ARGS="tests/boxes -k nms" goes to pytest
	$(VENV)/bin/python $(PYTEST) $(ARGS)

demo: $(VENV)/.installed ## Find every coin in a photo; saves build/coins.png
	$(VENV)/bin/python examples/coins.py build/coins.png

faces: build/faces/.installed build/blazeface.tflite ## Find faces in PHOTO=file, or in a sample; saves build/faces.png
	build/faces/bin/python examples/faces.py --model build/blazeface.tflite \
		--output build/faces.png $(if $(PHOTO),"$(PHOTO)")

objects: build/objects/.installed ## Label PHOTO=file with DETR, or with MODEL=file.onnx FAMILY=name; saves build/objects.png
	build/objects/bin/python examples/objects.py "$(or $(PHOTO),examples/data/astronaut.jpg)" \
		$(if $(MODEL),--model "$(MODEL)") $(if $(FAMILY),--family $(FAMILY)) $(ARGS)

api: $(VENV)/.installed ## Write docs/api.md from the docstrings
	$(VENV)/bin/python docs/write_api.py

check-api: $(VENV)/.installed
	$(VENV)/bin/python docs/write_api.py --check

pictures: $(VENV)/.installed ## Redraw the manual's pictures, except the chart
	set -e; for script in docs/draw_*.py; do $(VENV)/bin/python $$script; done
	$(VENV)/bin/python examples/coins.py docs/images/coins.png

lint: $(LINT)/.ready build/linters/.ready ## Check style, types, scripts and the release configuration
	$(LINT)/bin/ruff check .
	$(LINT)/bin/ruff format --check .
	$(LINT)/bin/mypy --strict src examples benchmarks docs wheels
	@PATH="$(CURDIR)/$(LINT)/bin:$$PATH" cython-lint $(filter %.pyx %.pxd,$(SOURCES))
	find csrc benchmarks -name '*.[ch]' -o -name '*.cpp' | xargs $(LINT)/bin/clang-format --dry-run -Werror
	build/linters/bin/shellcheck .ci/run $(wildcard */*.sh)
	build/linters/bin/actionlint -shellcheck build/linters/bin/shellcheck .github/workflows/*.yml
	$(LINT)/bin/cibuildwheel --platform linux --archs aarch64,x86_64 --print-build-identifiers

clean: ## Delete everything that these targets made
	rm -rf build wheels/dist

# Recipe for DIR/.ready: a virtual environment with the requirements of the first prerequisite.
define make_venv
$(PYTHON) -m venv --clear $(@D)
$(@D)/bin/python -m pip install -q --disable-pip-version-check --no-compile $(PIP_FLAGS) -r $<
@touch $@
endef

# $(call make_conda,PREFIX,SPECS): an environment of conda-forge packages.
define make_conda
@command -v micromamba >/dev/null || { \
	echo "$(1) comes from conda-forge: install micromamba and put it on PATH." >&2; exit 1; }
rm -rf $(1)
micromamba create -qy -p "$(CURDIR)/$(1)" --override-channels -c conda-forge $(2)
endef

# $(call build_wheel,VENV,DIR,MESON_OPTIONS): leaves one wheel in DIR/dist. DIR/meson is kept, so
# Ninja compiles only what changed, on every core. With QUIET=1 only a failure prints anything.
define build_wheel
@rm -rf $(2)/dist && mkdir -p $(2)
PATH="$(CURDIR)/$(1)/bin:$$PATH" pyproject-build --wheel --no-isolation -o $(2)/dist \
	-Cbuild-dir=$(2)/meson $(addprefix -Csetup-args=,$(3)) \
	$(if $(QUIET),>$(2)/log 2>&1 || { cat $(2)/log; exit 1; })
endef

# Recipe for VENV/.installed.
define install_native_wheel
$(@D)/bin/python -m pip install -q --disable-pip-version-check --force-reinstall --no-deps \
	$(NATIVE_WHEEL_DIR)/*.whl
@touch $@
endef

$(VENV)/.ready: requirements/dev.txt requirements/test.txt
	$(make_venv)

$(TOOLS)/.ready: requirements/tools.txt requirements/dev.txt requirements/test.txt
	$(make_venv)

$(LINT)/.ready: requirements/lint.txt
	$(make_venv)

build/faces/.ready: PIP_FLAGS := --no-deps
build/faces/.ready build/objects/.ready: build/%/.ready: requirements/%.txt
	$(make_venv)

build/linters/.ready:
	$(call make_conda,$(@D),actionlint=1.7 shellcheck=0.11)
	@touch $@

$(NATIVE_WHEEL_DIR)/.built: $(SOURCES) $(VENV)/.ready
	$(call build_wheel,$(VENV),build/native,-Dwerror=$(WERROR))
	@touch $@

$(addsuffix /.installed,$(VENV) build/faces build/objects): %/.installed: %/.ready $(NATIVE_WHEEL_DIR)/.built
	$(install_native_wheel)

# Later MediaPipe wheels hold no model. This one is only unpacked, so its tags need not fit the host.
build/blazeface.tflite: | build/faces/.ready
	build/faces/bin/python -m pip download -q --no-deps -d build/mediapipe \
		--python-version 3.11 --platform manylinux_2_28_x86_64 mediapipe==0.10.21
	$(PYTHON) -m zipfile -e build/mediapipe/*.whl build/mediapipe
	cp build/mediapipe/mediapipe/modules/face_detection/face_detection_short_range.tflite $@
	rm -r build/mediapipe

include wheels/pythons.mk wheels/arm.mk wheels/sanitize.mk wheels/install.mk
-include benchmarks/bench.mk
