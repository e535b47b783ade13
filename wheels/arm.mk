# The Arm wheels: cross-built with zig, tested under qemu-user.

ARM_SITE := build/arm/abi3/site
ARM_WHEELS := abi3 cp310 cp39 musl
ARM_TESTS := test-a53 test-a76 test-cp39 test-cp310 $(if $(filter aarch64-%,$(shell $(CC) -dumpmachine)),test-board)

EXPECT_NEON := ROIPOOL_EXPECT_BACKEND=neon
NEON_ONLY := $(EXPECT_NEON) ROIPOOL_TEST_BACKENDS=neon
# What is worth repeating under QEMU once test-a53 has run everything.
SHORT_SET := -m 'not exhaustive and not process'
NO_FUZZ := --ignore-glob='*/test_fuzz*.py'
NO_GUARD_PAGES := --ignore-glob='*/test_guard_pages*.py'
# Only pooling has Armv8.2 kernels.
TIERED_TESTS := tests/pooling tests/test_golden.py
IN_SITE = PYTHONPATH="$(CURDIR)/$(<D)"

# $(call cross_options,PYTHON,FILES): Meson's options for a cross build.
cross_options = $(addprefix --cross-file="$$PWD"/,$(1).ini $(patsubst %,wheels/%.ini,$(2)))

.PHONY: wheel-arm install-arm test-arm test-armhf test-musl $(ARM_TESTS)

wheel-arm: $(ARM_WHEELS:%=build/arm/%/.built) ## Cross-build the four aarch64 wheels into wheels/dist/
	@ls -l wheels/dist/*.whl

install-arm: $(ARM_SITE)/.installed ## Build the abi3 wheel alone, and install it for the emulated Python

test-arm: $(ARM_TESTS) ## Test the manylinux aarch64 wheels under QEMU

# A Cortex-A53 traps every instruction newer than Armv8.0, so it gets the whole suite.
test-a53: $(ARM_SITE)/.installed
	$(NEON_ONLY) QEMU_CPU=cortex-a53 $(IN_SITE) $(ARM_PYTHON) $(PYTEST) $(ARGS)

# The fixtures run each test on every tier that the CPU has: here Armv8.2 and Armv8.0.
test-a76: $(ARM_SITE)/.installed
	QEMU_CPU=cortex-a76 $(IN_SITE) $(ARM_PYTHON) -m roipool_native info | grep -i 'armv8\.2'
	QEMU_CPU=cortex-a76 $(IN_SITE) $(ARM_PYTHON) -m roipool_native check
	$(NEON_ONLY) QEMU_CPU=cortex-a76 $(IN_SITE) $(ARM_PYTHON) $(PYTEST) $(SHORT_SET) \
		$(or $(ARGS),$(TIERED_TESTS))

# These two hold the abi3 wheel's kernels. What differs is Python, NumPy and the Cython.
test-cp39: build/arm/cp39/site/.installed
	$(IN_SITE) build/arm/bullseye/python wheels/frame_to_objects.py
	$(NEON_ONLY) $(IN_SITE) build/arm/bullseye/python $(PYTEST) $(SHORT_SET) $(NO_FUZZ) $(NO_GUARD_PAGES) $(ARGS)

test-cp310: build/arm/cp310/site/.installed
	$(IN_SITE) build/arm/python3.10/python wheels/frame_to_objects.py
	$(EXPECT_NEON) $(IN_SITE) build/arm/python3.10/python $(PYTEST) $(SHORT_SET) \
		$(or $(ARGS),$(wildcard tests/test_*.py))

test-board: $(ARM_SITE)/.installed
	$(EXPECT_NEON) $(IN_SITE) $(TOOLS)/bin/python $(PYTEST) $(ARGS)

test-musl: build/arm/musl/site/.installed build/arm/musl-python/.ready ## Build a musl Python, and run `check` on the musllinux wheel
	$(IN_SITE) build/arm/musl-python/python -m roipool_native check
	$(IN_SITE) build/arm/musl-python/python wheels/frame_to_objects.py

test-armhf: build/arm/armv7/site/.installed ## Build for 32-bit Arm, and run the tests under qemu-arm
	ROIPOOL_EXPECT_BACKEND=scalar $(IN_SITE) build/arm/armhf/python $(PYTEST) -m 'not exhaustive' $(ARGS)

build/arm/abi3/.built build/arm/musl/.built: $(ARM_SYSROOT)/.ready
build/arm/cp310/.built: build/arm/python3.10/.ready
build/arm/cp39/.built: build/arm/bullseye/.ready
# Not needed, but by then the cache holds their kernels.
build/arm/cp310/.built build/arm/cp39/.built: | build/arm/abi3/.built

# Of each wheel: Meson's options, then its Python, ABI and platform tags.
LIMITED_API := -Dpython.allow_limited_api=true
OPTIONS_abi3 := $(call cross_options,$(ARM_PYTHON),aarch64 zig-glibc) $(LIMITED_API)
OPTIONS_musl := $(call cross_options,$(ARM_PYTHON),aarch64 zig-musl) $(LIMITED_API)
OPTIONS_cp310 := $(call cross_options,build/arm/python3.10/python,aarch64 zig-glibc)
OPTIONS_cp39 := $(call cross_options,build/arm/bullseye/python,aarch64 zig-glibc)
TAGS_abi3 := cp311 abi3 manylinux
TAGS_musl := cp311 abi3 musllinux
TAGS_cp310 := cp310 cp310 manylinux
TAGS_cp39 := cp39 cp39 manylinux

$(ARM_WHEELS:%=build/arm/%/.built): build/arm/%/.built: $(SOURCES) build/arm/.tools wheels/release.sh wheels/audit.sh
	$(call build_wheel,$(TOOLS),$(@D),$(OPTIONS_$*) -Dwerror=true)
	PATH="$(CURDIR)/$(TOOLS)/bin:$$PATH" wheels/release.sh $(@D)/dist $(TAGS_$*)
	@touch $@

# What `pip install .` compiles on a 32-bit system. It is not a wheel that we ship.
build/arm/armv7/.built: $(SOURCES) build/arm/armhf/.ready
	$(call build_wheel,$(TOOLS),$(@D),$(call cross_options,build/arm/armhf/python,aarch64 armhf) -Dwerror=true)
	@touch $@

build/arm/%/site/.installed: build/arm/%/.built
	rm -rf $(@D)
	$(PYTHON) -m zipfile -e $(<D)/dist/*.whl $(@D)
	@touch $@
