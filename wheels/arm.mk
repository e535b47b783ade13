# The aarch64 wheels: cross-built with zig, tested under qemu-user.

ARM_SYSROOT := build/arm/sysroot
ARM_PYTHON := $(ARM_SYSROOT)/python
ARM_PYTHON_310 := build/arm/python3.10/python
ARM_SITE := build/arm/abi3/site
ARM_TESTS := test-a53 test-cp310 test-a76 $(if $(filter aarch64,$(shell uname -m)),test-board)
EXPECT_NEON := ROIPOOL_EXPECT_BACKEND=neon
# What is worth repeating under QEMU once test-a53 has run everything.
NEON_ONLY := $(EXPECT_NEON) ROIPOOL_TEST_BACKENDS=neon
NEON_TESTS := tests -m 'not exhaustive and not process' --ignore=tests/test_bench.py

# $(call arm_pip,PYTHON): installs aarch64 packages for an emulated Python, at native speed.
arm_pip = $(TOOLS)/bin/uv pip install -q --python $(TOOLS)/bin/python --only-binary :all: \
	--link-mode copy --python-platform aarch64-manylinux_2_28 \
	--python-version "$$($(1) -V | cut -d ' ' -f 2)"

# $(call cross_options,PYTHON,COMPILER): Meson's options for a cross build.
cross_options = $(addprefix --cross-file="$$PWD"/,$(1).ini wheels/aarch64.ini wheels/$(2).ini)

.PHONY: wheel-arm install-arm test-arm $(ARM_TESTS)

wheel-arm: build/arm/abi3/.built build/arm/cp310/.built ## Cross-build the aarch64 wheels into wheels/dist/
	@ls -l wheels/dist/*.whl

install-arm: $(ARM_SITE)/.installed ## Build the abi3 wheel alone, and install it for the emulated Python

test-arm: $(ARM_TESTS) ## Test the aarch64 wheels under QEMU

# A Cortex-A53 traps every instruction newer than Armv8.0, so it gets the whole suite.
test-a53: $(ARM_SITE)/.installed
	$(EXPECT_NEON) QEMU_CPU=cortex-a53 PYTHONPATH="$(CURDIR)/$(<D)" $(ARM_PYTHON) $(PYTEST) tests

# Where memory is touched does not depend on the core.
test-a76: $(ARM_SITE)/.installed
	$(NEON_ONLY) QEMU_CPU=cortex-a76 PYTHONPATH="$(CURDIR)/$(<D)" $(ARM_PYTHON) $(PYTEST) $(NEON_TESTS) \
		$(addprefix --ignore=tests/test_,fuzz.py guard_pages.py memory.py)

# Its kernels are the abi3 wheel's, so the slowest tests of those are not repeated.
test-cp310: build/arm/cp310/site/.installed
	$(NEON_ONLY) QEMU_CPU=cortex-a53 PYTHONPATH="$(CURDIR)/$(<D)" $(ARM_PYTHON_310) $(PYTEST) $(NEON_TESTS) \
		$(addprefix --ignore=tests/test_,fuzz.py guard_pages.py layouts.py memory.py routes.py shapes.py)

test-board: $(ARM_SITE)/.installed
	$(EXPECT_NEON) PYTHONPATH="$(CURDIR)/$(<D)" $(TOOLS)/bin/python $(PYTEST) tests

# Recipe for DIR/.ready: makes the Python in DIR/usr runnable, known to Meson, and able to test.
define set_up_python
cp wheels/qemu-python.sh $(@D)/python
printf "[constants]\npython_root = '@DIRNAME@'\n" >$(@D)/python.ini
$(call arm_pip,$(@D)/python) -r requirements/test.txt \
	--target "$$($(@D)/python -c 'import site; print(site.getsitepackages()[0])')"
@touch $@
endef

$(ARM_SYSROOT)/.ready: wheels/make-sysroot.sh wheels/qemu-python.sh requirements/test.txt | $(TOOLS)/.ready
	wheels/apt-install.sh qemu-user
	rm -rf $(@D)
	wheels/make-sysroot.sh $(@D) python3 libpython3-dev libstdc++6
	$(set_up_python)

build/arm/python3.10/.ready: $(ARM_SYSROOT)/.ready
	$(call make_conda,$(@D)/usr,--platform linux-aarch64 python=3.10)
	$(set_up_python)

build/arm/abi3/.built: $(SOURCES) $(ARM_SYSROOT)/.ready $(TOOLS)/.ready wheels/audit.sh
	$(call build_wheel,$(TOOLS),$(@D),$(call cross_options,$(ARM_PYTHON),zig) -Dwerror=true \
		-Dpython.allow_limited_api=true)
	PATH="$(CURDIR)/$(TOOLS)/bin:$$PATH" wheels/audit.sh $(@D)/dist cp311 abi3
	@touch $@

build/arm/cp310/.built: $(SOURCES) build/arm/python3.10/.ready $(TOOLS)/.ready wheels/audit.sh
	$(call build_wheel,$(TOOLS),$(@D),$(call cross_options,$(ARM_PYTHON_310),zig) -Dwerror=true)
	PATH="$(CURDIR)/$(TOOLS)/bin:$$PATH" wheels/audit.sh $(@D)/dist cp310 cp310
	@touch $@

$(ARM_SITE)/.installed: build/arm/abi3/.built
	rm -rf $(@D)
	$(call arm_pip,$(ARM_PYTHON)) --no-deps --no-cache --target $(@D) wheels/dist/*-abi3-*.whl
	@touch $@

build/arm/cp310/site/.installed: build/arm/cp310/.built
	rm -rf $(@D)
	$(call arm_pip,$(ARM_PYTHON_310)) --no-deps --no-cache --target $(@D) wheels/dist/*-cp310-*.whl
	@touch $@
