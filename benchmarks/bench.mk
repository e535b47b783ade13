# Benchmarks, and checks that need a peer. ARGS passes flags on (try ARGS=--help).

# Names an existing environment, if there is one.
PEERS_VENV ?= build/peers
# The core that `make bench-arm` emulates. cortex-a76 has the Armv8.2 kernels, ours and MNN's.
CPU ?= cortex-a53

COUNTS := build/bench-arm
ARM_PEERS := $(if $(findstring --peers none,$(ARGS)),,$(COUNTS)/peers/.ready) \
	$(if $(and $(filter --peers,$(ARGS)),$(filter acl,$(ARGS))),$(COUNTS)/acl_driver)
COUNTING := $(addprefix $(COUNTS)/,flow.so page_malloc.so qemu/qemu-aarch64)

.PHONY: bench chart mask-rcnn test-onnx bench-arm

bench: $(PEERS_VENV)/.installed $(if $(TORCH),$(PEERS_VENV)/.torch) ## Time every suite beside the peers; TORCH=1 adds torchvision
	$(PEERS_VENV)/bin/python -m roipool_native bench --suites all --save build/bench.json $(ARGS)

chart: ## Redraw docs/images/speed.svg from the last `make bench-arm` and `make bench`
	$(PYTHON) benchmarks/chart.py $(COUNTS)/cortex-a53.json build/bench.json docs/images/speed.svg

mask-rcnn: $(PEERS_VENV)/.installed $(PEERS_VENV)/.torch ## Run Mask R-CNN around its networks, and compare with torchvision
	$(PEERS_VENV)/bin/python examples/mask_rcnn.py

test-onnx: $(PEERS_VENV)/.installed ## Run ONNX's own cases for RoiAlign and NonMaxSuppression
	$(PEERS_VENV)/bin/python tests/peers/onnx_node_cases.py

bench-arm: $(ARM_SITE)/.installed $(COUNTING) $(ARM_PEERS) ## Count NEON instructions and memory traffic under QEMU, and model the hot loops
	@wheels/apt-install.sh llvm-19
	@rm -rf $(COUNTS)/flows && mkdir $(COUNTS)/flows
	PATH="$(CURDIR)/$(COUNTS)/qemu:$$PATH" QEMU_CPU=$(CPU) QEMU_PLUGIN=$(COUNTS)/flow.so \
		QEMU_SET_ENV=LD_PRELOAD=$(COUNTS)/page_malloc.so FLOW_FILE=$(COUNTS)/flow \
		OPENBLAS_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1 ROIPOOL_NUM_THREADS=1 PYTHONHASHSEED=0 \
		PYTHONPATH=$(ARM_SITE):$(COUNTS)/peers \
		$(ARM_PYTHON) benchmarks/count.py --save $(COUNTS)/$(CPU).json $(ARGS)
	$(PYTHON) benchmarks/loops.py $(COUNTS)/flows build/arm/abi3/meson $(if $(LOOPS),--loops $(LOOPS))

$(PEERS_VENV)/bin/python:
	$(PYTHON) -m venv $(PEERS_VENV)

$(PEERS_VENV)/.peers: requirements/peers.txt requirements/peers-arm.txt
$(PEERS_VENV)/.torch: requirements/peers-torch.txt
$(PEERS_VENV)/.peers $(PEERS_VENV)/.torch: | $(PEERS_VENV)/bin/python
	$(@D)/bin/python -m pip install -q $(addprefix -r ,$^)
	@touch $@

$(PEERS_VENV)/.installed: $(PEERS_VENV)/.peers $(NATIVE_WHEEL_DIR)/.built
	$(install_native_wheel)

$(COUNTS)/flow.so: benchmarks/flow.c benchmarks/cache.h
	@mkdir -p $(@D)
	$(CC) -std=c11 -O2 -Wall -shared -fPIC $< -o $@

$(COUNTS)/page_malloc.so: benchmarks/page_malloc.c build/arm/.tools
	@mkdir -p $(@D)
	$(TOOLS)/bin/zig-clang -target aarch64-linux-gnu.2.17 -O2 -Wall -shared -fPIC $< -o $@

$(COUNTS)/qemu/qemu-aarch64: | build/arm/.tools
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
