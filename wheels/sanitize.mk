# The suite under sanitizers. Python itself is not instrumented, so their runtimes are preloaded.

FUZZ_SECONDS ?= 600
FUZZ_TESTS := $(wildcard tests/test_fuzz*.py tests/*/test_fuzz*.py)
# Guard pages have checked the shipped code, and test-asan the tools.
REPEATS := $(NO_GUARD_PAGES) --ignore=tests/tools

ARM_GCC := aarch64-linux-gnu-gcc
# GCC's "undefined" leaves out float-to-integer overflow, which a wild box would cause.
ASAN := -Db_sanitize=address,undefined,float-cast-overflow
# Enough for a stack trace. Full debug information takes over half as long again to compile.
LINE_TABLES := -Dc_args=-g1
# With pytest's default capture, a fatal report would be lost with the process.
SANITIZED_PYTEST := $(PYTEST) --capture=sys

# CPython leaks at exit by design, and LeakSanitizer cannot run under QEMU. The runtimes read these
# from /proc/self/environ, so they must be set for QEMU itself and not through its -E.
ASAN_ENV := ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
ASAN_PYTHON = $(ASAN_ENV) PYTHONPATH="$(CURDIR)/build/sanitize/asan/site" \
	LD_PRELOAD=$$($(CC) -print-file-name=libasan.so) $(TOOLS)/bin/python
ASAN_ARM_PYTHON = $(ASAN_ENV) $(NEON_ONLY) PYTHONPATH="$(CURDIR)/build/sanitize/asan-arm/site" \
	QEMU_SET_ENV=LD_PRELOAD=$$($(ARM_GCC) -print-file-name=libasan.so):$$($(ARM_GCC) -print-file-name=libubsan.so) \
	$(ARM_PYTHON)
TSAN_PYTHON = TSAN_OPTIONS=halt_on_error=1 PYTHONPATH="$(CURDIR)/build/sanitize/tsan/site" \
	LD_PRELOAD=$$($(CC) -print-file-name=libtsan.so) $(TOOLS)/bin/python

.PHONY: sanitize test-asan test-asan-arm test-tsan fuzz fuzz-native fuzz-arm

sanitize: test-asan-arm test-asan test-tsan ## Test under ASan and UBSan, natively and on NEON, and under TSan

test-asan: build/sanitize/asan/.installed
	$(ASAN_PYTHON) $(SANITIZED_PYTEST) -m 'not process' $(ARGS)

# Where there is an Armv8.2 tier, on a core that has both.
test-asan-arm: build/sanitize/asan-arm/.installed
	QEMU_CPU=cortex-a76 $(ASAN_ARM_PYTHON) $(SANITIZED_PYTEST) $(SHORT_SET) $(REPEATS) $(TIERED_TESTS)
	$(ASAN_ARM_PYTHON) $(SANITIZED_PYTEST) $(SHORT_SET) $(REPEATS) $(addprefix --ignore=,$(TIERED_TESTS))

test-tsan: build/sanitize/tsan/.installed
	$(TSAN_PYTHON) $(SANITIZED_PYTEST) -m 'concurrency and not process' $(ARGS)

fuzz: ## Fuzz for FUZZ_SECONDS=600 under ASan and UBSan, natively and on NEON side by side
	$(MAKE) -j2 --output-sync fuzz-native fuzz-arm

fuzz-native: build/sanitize/asan/.installed
	ROIPOOL_FUZZ_SECONDS=$(FUZZ_SECONDS) $(ASAN_PYTHON) $(SANITIZED_PYTEST) $(FUZZ_TESTS)

fuzz-arm: build/sanitize/asan-arm/.installed
	ROIPOOL_FUZZ_SECONDS=$(FUZZ_SECONDS) QEMU_CPU=cortex-a76 $(ASAN_ARM_PYTHON) $(SANITIZED_PYTEST) $(FUZZ_TESTS)

build/sanitize/asan/.installed: SANITIZER := $(ASAN) $(LINE_TABLES)
build/sanitize/tsan/.installed: SANITIZER := -Db_sanitize=thread $(LINE_TABLES)
build/sanitize/asan-arm/.installed: SANITIZER := $(ASAN) $(call cross_options,$(ARM_PYTHON),aarch64 gcc)
build/sanitize/asan-arm/.installed: $(ARM_SYSROOT)/.ready | build/sanitize/.cross-gcc

build/sanitize/%/.installed: $(SOURCES) $(TOOLS)/.ready
	$(call build_wheel,$(TOOLS),$(@D),$(SANITIZER) -Doptimization=1 -Db_lundef=false)
	rm -rf $(@D)/site
	$(PYTHON) -m zipfile -e $(@D)/dist/*.whl $(@D)/site
	@touch $@

build/sanitize/.cross-gcc:
	wheels/apt-install.sh gcc-aarch64-linux-gnu libc6-dev-arm64-cross
	@mkdir -p $(@D) && touch $@
