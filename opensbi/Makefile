# SPDX-License-Identifier: GPL-2.0-only
#
# OpenSBI's generic platform with the monitor, built outside an unchanged source tree.

override ARCH := riscv

include ../tools/build/common.mk

OUT := $(O)/opensbi
PLATFORM := $(OUT)/.platform/generic
OURS := $(PLATFORM)/cellblock
IMAGE := $(O)/hypervisor/monitor.bin
OPENSBI := $(abspath $(OPENSBI_DIR))

# The monitor, its ledgers and about ten cells. With it, OpenSBI stays below a kernel at 2 MiB.
MONITOR_MEMORY ?= 0x140000

ifeq ($(wildcard $(OPENSBI)/platform/generic/objects.mk),)
$(error set OPENSBI_DIR to the source of OpenSBI 1.6, such as "apt-get source opensbi" unpacks)
endif

# Our headers and OpenSBI's do not mix, so the extension gets just these numbers from them.
NUMBERS := JAILHOUSE_(MONITOR_.*|ENTRY_.*|IMAGE_REVISION|SBI_EXTENSION|HC_DISABLE)
HEADERS := $(addprefix -include jailhouse/,types.h boot.h hypercall.h monitor.h)

define objects
platform-objs-y += cellblock/extension.o cellblock/image.o
carray-sbi_ecall_exts-y += ecall_cellblock
platform-asflags-y += -DMONITOR_IMAGE='"$(IMAGE)"'
$$(platform_build_dir)/cellblock/image.o: $(IMAGE)
endef
export objects

.PHONY: all monitor
all: monitor $(PLATFORM)/objects.mk $(OURS)/cellblock.h
	$(call say,MAKE,$(OPENSBI))
	$(Q)env -u MAKEFLAGS -u MAKELEVEL $(MAKE) -s -j$$(nproc) -C $(OPENSBI) O=$(OUT)/.objects \
		CROSS_COMPILE='$(CROSS_COMPILE)' PLATFORM=generic PLATFORM_DIR=$(OUT)/.platform \
		FW_PAYLOAD=n >$(OUT)/.log 2>&1 || { cat $(OUT)/.log; exit 1; }
	$(Q)cp $(addprefix $(OUT)/.objects/platform/generic/firmware/,fw_dynamic.bin fw_jump.bin) $(OUT)

monitor:
	$(Q)$(MAKE) -C ../hypervisor O=$(O) ARCH=riscv CROSS_COMPILE='$(CROSS_COMPILE)' MONITOR=y

$(call flags_stamp,$(OUT)/.flags,$(OPENSBI) $(MONITOR_MEMORY) $(CC))

# The generic platform, with our files added.
$(PLATFORM)/objects.mk: $(OUT)/.flags Makefile
	$(Q)rm -rf $(OUT)/.platform $(OUT)/.objects
	$(Q)mkdir -p $(OUT)/.platform $(OUT)/.objects
	$(Q)cp -r $(OPENSBI)/platform/generic $(PLATFORM)
	$(Q)mkdir $(OURS)
	$(Q)ln -s $(CURDIR)/extension.c $(CURDIR)/image.S $(OURS)
	$(Q)printf '\n%s\n' "$$objects" >>$@

$(OURS)/cellblock.h: $(PLATFORM)/objects.mk $(wildcard ../hypervisor/include/jailhouse/*.h) \
		../hypervisor/arch/riscv/monitor/services.h
	$(Q){ $(CC) $(ABI_INCLUDE) $(FREESTANDING_CFLAGS) $(HEADERS) -dM -E -xc /dev/null | \
			grep -E '^#define $(NUMBERS) '; \
		echo '#define MONITOR_MEMORY $(MONITOR_MEMORY)'; \
		cat $(lastword $^); } >$@
