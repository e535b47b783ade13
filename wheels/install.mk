# Installing as a user would: each form of the package, on each supported CPython.

OLDEST_PYTHON := 3.10
NEWEST_PYTHON := 3.15
ABI3_PYTHONS := 3.11 3.12 3.13 3.14 $(NEWEST_PYTHON)
WHEEL_INSTALLS := $(addprefix test-wheel-,$(ABI3_PYTHONS))

.PHONY: wheel sdist test-install test-sdist test-git $(WHEEL_INSTALLS)

wheel: build/abi3/.built ## Build this machine's abi3 wheel into build/abi3/dist/, with warnings as errors

sdist: $(TOOLS)/.ready ## Pack the last commit into build/sdist/
	@rm -rf build/sdist && mkdir build/sdist
	$(TOOLS)/bin/pyproject-build -q --sdist -o build/sdist

test-install: test-sdist test-git $(WHEEL_INSTALLS) ## Install the sdist, a git URL and the wheel, on each CPython

# The abi3 wheel is built from source with the default flags. These two take half the time.
QUICK_BUILD := --config-settings=setup-args=-Doptimization=1

test-sdist: build/python/$(OLDEST_PYTHON)/.ready sdist
	wheels/try-install.sh --suite $(<D)/bin/python "$(CURDIR)"/build/sdist/*.tar.gz 'numpy==1.24.*' $(QUICK_BUILD)

test-git: build/python/$(NEWEST_PYTHON)/.ready
	wheels/try-install.sh --suite $(<D)/bin/python "git+file://$(CURDIR)" $(QUICK_BUILD)

$(WHEEL_INSTALLS): test-wheel-%: build/python/%/.ready build/abi3/.built
	wheels/try-install.sh $(<D)/bin/python "$(CURDIR)"/build/abi3/dist/*.whl

# Built by the oldest Python that it serves, which is what decides its tag.
build/abi3/.built: $(SOURCES) build/python/$(firstword $(ABI3_PYTHONS))/.ready
	rm -rf $(@D)
	$(dir $(lastword $^))bin/python -m pip wheel -q --no-deps -w $(@D)/dist . \
		-Csetup-args=-Dwerror=true -Csetup-args=-Dpython.allow_limited_api=true
	@touch $@

build/python/%/.ready:
	$(call make_conda,$(@D),python=$* pip)
	@touch $@
