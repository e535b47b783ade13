# Other Pythons: conda-forge's for this machine, and Arm ones that run under qemu-user.

# The emulated Python of this machine's Debian release. It has the newest NumPy.
ARM_SYSROOT := build/arm/sysroot
ARM_PYTHON := $(ARM_SYSROOT)/python

# $(call arm_pip,PYTHON[,PLATFORM]): installs aarch64 packages for an emulated Python, at native speed.
arm_pip = $(TOOLS)/bin/uv pip install -q --python $(TOOLS)/bin/python --only-binary :all: \
	--link-mode copy --python-platform $(or $(2),aarch64-manylinux_2_28) \
	--python-version "$$($(1) -V | cut -d ' ' -f 2)"

# $(call emulate,QEMU,CPU,LIBC): makes the Python in $(@D)/usr runnable, and known to Meson.
define emulate
sed 's|@QEMU@|$(1)|; s|@CPU@|$(2)|; s|@LIBC@|$(3)|' wheels/qemu-python.sh >$(@D)/python
@chmod +x $(@D)/python
@printf "[constants]\npython_root = '@DIRNAME@'\n" >$(@D)/python.ini
endef

# $(call add_packages,PACKAGES[,PLATFORM]): installs them for the Python in $(@D).
add_packages = $(call arm_pip,$(@D)/python,$(2)) $(1) \
	--target "$$($(@D)/python -c 'import site; print(site.getsitepackages()[0])')"

EMULATION := wheels/make-sysroot.sh wheels/qemu-python.sh requirements/test.txt | build/arm/.tools

build/python/%/.ready:
	$(call make_conda,$(@D),python=$* pip)
	@touch $@

# ccache wants a compiler that is one file, with a name that it knows.
build/arm/.tools: $(TOOLS)/.ready
	wheels/apt-install.sh binutils ccache qemu-user
	printf '#!/bin/sh\nexec "%s/zig" cc "$$@"\n' \
		"$$($(TOOLS)/bin/python -c 'import ziglang; print(*ziglang.__path__)')" >$(TOOLS)/bin/zig-clang
	chmod +x $(TOOLS)/bin/zig-clang
	@mkdir -p $(@D) && touch $@

$(ARM_SYSROOT)/.ready: $(EMULATION)
	rm -rf $(@D)
	wheels/make-sysroot.sh $(@D) python3 libpython3-dev libstdc++6
	$(call emulate,qemu-aarch64,cortex-a72,.)
	$(call add_packages,-r requirements/test.txt)
	@touch $@

# Ubuntu 22.04's and JetPack 6's versions.
build/arm/python3.10/.ready: $(ARM_SYSROOT)/.ready
	$(call make_conda,$(@D)/usr,--platform linux-aarch64 python=3.10)
	$(call emulate,qemu-aarch64,cortex-a53,../sysroot)
	$(call add_packages,-r requirements/test.txt 'numpy==1.21.*')
	@touch $@

# Debian 11's own Python 3.9 and NumPy 1.19. Its pytest is too old.
build/arm/bullseye/.ready: $(EMULATION)
	rm -rf $(@D)
	SUITE=bullseye wheels/make-sysroot.sh $(@D) python3 libpython3-dev python3-distutils python3-numpy
	$(call emulate,qemu-aarch64,cortex-a53,.)
	$(call add_packages,hypothesis pytest)
	@touch $@

build/arm/armhf/.ready: $(EMULATION)
	rm -rf $(@D)
	wheels/apt-install.sh gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
	ARCH=armhf wheels/make-sysroot.sh $(@D) python3 libpython3-dev libstdc++6 \
		python3-hypothesis python3-numpy python3-pytest
	$(call emulate,qemu-arm,cortex-a7,.)
	@touch $@

# This Python looks for modules that end in -gnu.so, or in plain .so.
build/arm/musl-python/.ready: wheels/make-musl-python.sh build/python/3.11/.ready $(EMULATION)
	rm -rf $(@D)
	PATH="$(CURDIR)/$(TOOLS)/bin:$$PATH" $< $(@D) build/python/3.11/bin/python
	$(call emulate,qemu-aarch64,cortex-a53,.)
	$(call add_packages,numpy,aarch64-unknown-linux-musl)
	find $(@D) -name '*-linux-musl.so' -exec sh -c 'mv "$$0" "$${0%.cpython*}.so"' {} \;
	@touch $@
