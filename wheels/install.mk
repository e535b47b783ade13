# Installing as a user would: each form of the package, on each supported CPython.

OLDEST_PYTHON := 3.9
ABI3_PYTHONS := 3.11 3.12 3.13 3.14 3.15
FREE_THREADED := 3.14
WHEEL_INSTALLS := $(addprefix test-wheel-,$(ABI3_PYTHONS))

.PHONY: wheel sdist test-install test-sdist test-git $(WHEEL_INSTALLS)

wheel: build/abi3/.built ## Build this machine's abi3 wheel into build/abi3/dist/, with warnings as errors

sdist: $(TOOLS)/.ready ## Pack the last commit into build/sdist/
	@rm -rf build/sdist && mkdir -p build/sdist
	$(TOOLS)/bin/pyproject-build -q --sdist -o build/sdist

test-install: test-sdist test-git $(WHEEL_INSTALLS) ## Install the sdist, a git URL and the wheel, on each CPython

# With the flags and the relative paths of `make test`, ccache has the kernels already.
AS_MAKE_TEST := --config-settings=build-dir=build/native/meson --config-settings=setup-args=-Dwerror=$(WERROR)

test-sdist: build/python/$(OLDEST_PYTHON)/.ready sdist
	wheels/try-install.sh --suite $(<D)/bin/python "$(CURDIR)"/build/sdist/*.tar.gz 'numpy==1.19.*' $(AS_MAKE_TEST)

test-git: build/python/free-threaded/.ready
	wheels/try-install.sh --suite $(<D)/bin/python "git+file://$(CURDIR)" $(AS_MAKE_TEST)

$(WHEEL_INSTALLS): test-wheel-%: build/python/%/.ready build/abi3/.built
	wheels/try-install.sh $(<D)/bin/python "$(CURDIR)"/build/abi3/dist/*.whl

# Built by the oldest Python that it serves, which is what decides its tag.
build/abi3/.built: $(SOURCES) build/python/$(firstword $(ABI3_PYTHONS))/.ready
	rm -rf $(@D)
	$(dir $(lastword $^))bin/python -m pip wheel -q --no-deps -w $(@D)/dist . -Cbuild-dir=$(@D)/meson \
		$(addprefix -Csetup-args=,-Dwerror=true -Dc_link_args=-s $(LIMITED_API))
	@touch $@

build/python/free-threaded/.ready:
	$(call make_conda,$(@D),python-freethreading=$(FREE_THREADED) pip)
	@touch $@
