# Benchmarks. ARGS passes flags on (try ARGS=--help); PEERS_VENV names an existing environment.

PEERS_VENV ?= build/peers
COUNTS := build/bench-arm
ARM_PEERS := $(if $(findstring --peers none,$(ARGS)),,$(COUNTS)/peers/.ready $(COUNTS)/acl_driver)

.PHONY: bench chart faster-rcnn bench-arm

bench: $(PEERS_VENV)/.installed $(if $(TORCH),$(PEERS_VENV)/.torch) ## Time every suite beside the peers; TORCH=1 adds torchvision
	$(PEERS_VENV)/bin/python -m roipool_native bench --suites all --save build/bench.json $(ARGS)

chart: ## Redraw docs/images/speed.svg from the last `make bench`
	$(PYTHON) benchmarks/chart.py build/bench.json docs/images/speed.svg

faster-rcnn: $(PEERS_VENV)/.installed $(PEERS_VENV)/.torch ## Put our pooler into torchvision's Faster R-CNN
	$(PEERS_VENV)/bin/python examples/faster_rcnn.py

bench-arm: $(ARM_SITE)/.installed $(COUNTS)/flow.so $(COUNTS)/qemu/qemu-aarch64 $(ARM_PEERS) ## Count NEON instructions under QEMU, and model the hot loops
	@wheels/apt-install.sh llvm-19
	@rm -rf $(COUNTS)/flows && mkdir $(COUNTS)/flows
	PATH="$(CURDIR)/$(COUNTS)/qemu:$$PATH" QEMU_PLUGIN=$(COUNTS)/flow.so FLOW_FILE=$(COUNTS)/flow \
		OPENBLAS_NUM_THREADS=1 PYTHONHASHSEED=0 PYTHONPATH=$(ARM_SITE):$(COUNTS)/peers \
		$(ARM_PYTHON) benchmarks/count.py --save $(COUNTS)/counts.json $(ARGS)
	$(PYTHON) benchmarks/loops.py $(COUNTS)/flows build/arm/abi3/meson $(if $(LOOPS),--loops $(LOOPS))

$(PEERS_VENV)/bin/python:
	$(PYTHON) -m venv $(PEERS_VENV)

$(PEERS_VENV)/.peers: requirements/peers.txt requirements/peers-arm.txt
$(PEERS_VENV)/.torch: requirements/peers-torch.txt
$(PEERS_VENV)/.peers $(PEERS_VENV)/.torch: | $(PEERS_VENV)/bin/python
	$(@D)/bin/python -m pip install -q $(addprefix -r ,$^)
	@touch $@

$(PEERS_VENV)/.installed: $(PEERS_VENV)/.peers $(NATIVE_WHEEL_DIR)/.built
	$(@D)/bin/python -m pip install -q --force-reinstall --no-deps $(NATIVE_WHEEL_DIR)/*.whl
	@touch $@

$(COUNTS)/flow.so: benchmarks/flow.c
	@mkdir -p $(@D)
	$(CC) -std=c11 -O2 -Wall -shared -fPIC $< -o $@

$(COUNTS)/qemu/qemu-aarch64: | $(ARM_SYSROOT)/.ready
	benchmarks/plugin-qemu.sh $(@D)

$(COUNTS)/peers/.ready: requirements/peers-arm.txt $(ARM_SYSROOT)/.ready
	$(call arm_pip,$(ARM_PYTHON)) --target $(@D) -r $<
	@touch $@

# Debian 12's Arm Compute Library has no 8-bit RoI pooling, so this is Debian 13's.
$(COUNTS)/acl/.ready:
	SUITE=trixie wheels/make-sysroot.sh $(@D) libarm-compute-dev
	@touch $@

$(COUNTS)/acl_driver: benchmarks/acl_driver.cpp $(COUNTS)/acl/.ready
	wheels/apt-install.sh $(if $(filter aarch64,$(shell uname -m)),g++,g++-aarch64-linux-gnu)
	aarch64-linux-gnu-g++ -std=c++17 -O2 $< -o $@ -Wl,--allow-shlib-undefined \
		-idirafter $(COUNTS)/acl/usr/include/aarch64-linux-gnu -idirafter $(COUNTS)/acl/usr/include \
		$(COUNTS)/acl/usr/lib/aarch64-linux-gnu/libarm_compute.so
