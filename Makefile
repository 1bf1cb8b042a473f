# SPDX-License-Identifier: GPL-2.0-only

define help_text
Build
  all, modules     the firmware, jailhouse.ko, the cell configs and the inmates; all, the
                   default, also builds jailhouse-device
  firmware, driver, configs, inmates, device
                   one of those
  freertos         the FreeRTOS applications; fetches the kernel, unless FREERTOS_DIR names one
  opensbi          for RISC-V harts without H: OpenSBI with the monitor; fetches Debian's source,
                   unless OPENSBI_DIR names one
  docs             the man pages and the shell completion
  clean            remove what the build made

Install
  install          modules_install, firmware_install, tool_inmates_install, tool_install and
                   device_install
  tool_install     the command, its Python package and the docs
  service_install  the systemd unit
  sdk_install      the inmate library, for programs outside this tree
  examples_install the cell configs and the demo inmates
  deb              build Debian packages of all that, in build/deb

Try and check; these install and fetch what they need
  demo             run a cell in an emulator (DEMO=latency)
  test             the linters, host tests and system tests; with ARCH, only that port's of the last
  lint, format     check or fix the source's form
  size             the firmware's bytes and lines of code
  bench            instruction counts on the tuned paths, Linux against KVM and Xen, and virtio
                   (QUICK=y for a subset)
  soak             thousands of cell lives under load

Variables
  ARCH             arm64, x86 or riscv
  CROSS_COMPILE    toolchain prefix, such as aarch64-linux-gnu-
  KDIR             the target kernel's build directory (default: the running kernel's)
  O                where outputs go (default: beside the sources)
  CONFIG_NO_IVSHMEM=y, CONFIG_NO_EMULATED_UART=y, CONFIG_NO_OTHER_UARTS=y, CONFIG_NO_LEARN=y,
  CONFIG_NO_GICV2=y, CONFIG_NO_AARCH32=y, CONFIG_NO_DIRECT_IRQ=y, CONFIG_NO_BUDGET=y,
  CONFIG_NO_VIRTIO=y, CONFIG_NO_ELASTIC=y, CONFIG_NO_RECOVERY=y, CONFIG_NO_IOMMU=y,
  CONFIG_NO_PCI_DEVICES=y, CONFIG_NO_ITS=y
                   leave that out of the firmware
  WITH_DEVICE      y or n: whether all and install have jailhouse-device (default: if CC has a libc)
  CC, EXTRA_CFLAGS, PYTHON3, V=1
  DESTDIR, prefix and the other directories in Documentation/install.md
endef

PORTS := arm64 x86 riscv
CI_GOALS := demo test lint format size bench soak deb
PORTABLE_GOALS := clean help docs tool_install service_install
GOALS_WITHOUT_CC := $(PORTABLE_GOALS) $(CI_GOALS)
version := $(file <VERSION)

# What runs in an emulator does not depend on this machine's architecture.
ifneq ($(filter $(CI_GOALS),$(MAKECMDGOALS)),)
tested_ports := $(if $(ARCH),,$(PORTS))
ARCH ?= arm64
endif

# Yocto's module class passes the kernel's build directory as O, as Kbuild would want it.
ifneq ($(and $(filter command line,$(origin O)),$(wildcard $(O)/include/config/auto.conf)),)
override KDIR := $(O)
override O :=
endif

include tools/build/common.mk

goals := $(or $(MAKECMDGOALS),all)
KDIR ?= /lib/modules/$(shell uname -r)/build
override KDIR := $(abspath $(KDIR))

ifneq ($(filter-out $(PORTABLE_GOALS),$(goals)),)
ifeq ($(filter $(ARCH),$(PORTS)),)
$(error there is no $(ARCH) port yet; use ARCH=arm64, x86 or riscv, or run "make demo" to try one in an emulator)
endif
endif

ifneq ($(filter all modules driver install modules_install,$(goals)),)
ifeq ($(wildcard $(KDIR)/Makefile),)
$(error no kernel build directory at $(KDIR); install the target kernel's headers and set KDIR)
endif
endif

# In `make -j clean all`, the one must end before the other starts.
ifneq ($(filter clean,$(goals)),)
.NOTPARALLEL:
endif

components := hypervisor driver configs inmates
settings := O=$(O) ARCH=$(ARCH) CROSS_COMPILE='$(CROSS_COMPILE)' KDIR=$(KDIR)

.PHONY: all modules firmware device freertos opensbi docs clean help $(components) $(CI_GOALS)

# A toolchain for kernels alone builds all but jailhouse-device.
ifneq ($(filter all install,$(goals)),)
with_device := $(or $(WITH_DEVICE),$(shell $(CC) -E -include stdio.h -xc /dev/null >/dev/null 2>&1 && echo y))
ifeq ($(with_device),)
$(info $(CC) has no C library, so jailhouse-device is left out; see Documentation/install.md)
endif
endif

all: $(components) $(if $(filter y,$(with_device)),device)
modules: $(components)
firmware: hypervisor

$(components):
	$(Q)$(MAKE) -C $@ $(settings)

device:
	$(Q)$(MAKE) -C tools/device $(settings)

# Another goal may build the inmate library too, and must not do so at the same time.
freertos: $(if $(filter-out freertos,$(goals)),inmates)
	$(Q)$(MAKE) -C inmates $(settings) FREERTOS_DIR='$(abspath $(FREERTOS_DIR))' rtos/apps

opensbi:
	$(Q)set -e; source='$(abspath $(OPENSBI_DIR))'; \
		source=$${source:-$$($(PYTHON3) -m ci.harness.opensbi)}; \
		$(MAKE) -C opensbi $(settings) OPENSBI_DIR="$$source"

DOCS := $(O)/tools/docs

docs:
	$(call say,GEN,$(DOCS))
	$(Q)PYTHONPATH=tools $(PYTHON3) -B -m manuals $(version) $(DOCS)

clean:
	$(Q)set -e; for dir in $(components) tools/device; do $(MAKE) -C $$dir $(settings) clean; done
	$(Q)rm -rf $(addprefix $(O)/opensbi/,.platform .objects .flags .log fw_*.bin)
	$(Q)rm -rf $(DOCS)

# Through the environment, a demo's name stays text whatever it holds.
unexport DEMO
demo: export CELLBLOCK_DEMO := $(value DEMO)
demo lint format soak deb:
	$(Q)ci/bootstrap
	$(Q)$(PYTHON3) -m ci.targets $@ $(ARCH)

test:
	$(Q)ci/bootstrap
	$(Q)$(PYTHON3) -m ci.targets $@ $(or $(tested_ports),$(ARCH))

# A part that misses its target does not keep the others from running.
bench: quick := $(if $(filter y,$(QUICK)),--quick)
bench:
	$(Q)ci/bootstrap
ifeq ($(ARCH),x86)
	$(Q)$(PYTHON3) ci/run --arch x86 python3 -m ci.bench.x86 $(quick)
else ifeq ($(ARCH),riscv)
	$(Q)$(PYTHON3) ci/run --arch riscv python3 -m ci.bench.riscv $(quick); counts=$$?; \
		$(PYTHON3) ci/run --arch riscv python3 -m ci.compare.riscv $(quick) && exit $$counts
else
	$(Q)$(PYTHON3) -m ci.targets bench $(ARCH); counts=$$?; \
		$(PYTHON3) ci/run --arch $(ARCH) python3 -m ci.compare $(quick); linux=$$?; \
		$(PYTHON3) ci/run --arch $(ARCH) python3 -m ci.bench.rt; kernel=$$?; \
		$(PYTHON3) ci/run --arch $(ARCH) python3 -m ci.iobench $(quick) && \
		exit $$((counts | linux | kernel))
endif

size:
	$(Q)ci/bootstrap
	$(Q)$(PYTHON3) -m ci.targets size-tools $(ARCH)
	$(Q)$(MAKE) -s -C hypervisor $(settings) O=$(O)/build/size size \
		CONFIG_NO_IVSHMEM=y CONFIG_NO_EMULATED_UART=y CONFIG_NO_OTHER_UARTS=y \
		CONFIG_NO_LEARN=y CONFIG_NO_GICV2=y CONFIG_NO_AARCH32=y CONFIG_NO_DIRECT_IRQ=y \
		CONFIG_NO_BUDGET=y CONFIG_NO_VIRTIO=y CONFIG_NO_ELASTIC=y CONFIG_NO_RECOVERY=y \
		CONFIG_NO_IOMMU=y CONFIG_NO_PCI_DEVICES=y CONFIG_NO_ITS=y LABEL='without the options'
	$(Q)$(MAKE) -s -C hypervisor $(settings) size LABEL='with every option'

include tools/build/install.mk

help:
	@:$(info $(help_text))
