# SPDX-License-Identifier: GPL-2.0-only
#
# The firmware: the model, the core and the drivers, with one port.

include ../tools/build/common.mk

OUT := $(O)/hypervisor
OBJ := $(OUT)/.objects/$(ARCH)
PORT := arch/$(ARCH)

include $(PORT)/port.mk

generators := $(PORT)/offsets.c

# Set one of these to y to leave that out.
OPTIONS := CONFIG_NO_IVSHMEM CONFIG_NO_EMULATED_UART CONFIG_NO_OTHER_UARTS CONFIG_NO_LEARN \
	CONFIG_NO_GICV2 CONFIG_NO_AARCH32 CONFIG_NO_DIRECT_IRQ CONFIG_NO_BUDGET CONFIG_NO_VIRTIO \
	CONFIG_NO_ELASTIC CONFIG_NO_RECOVERY CONFIG_NO_IOMMU CONFIG_NO_PCI_DEVICES CONFIG_NO_ITS
CONFIG_NO_IVSHMEM-files := devices/ivshmem.c
CONFIG_NO_EMULATED_UART-files := devices/pl011.c devices/uart.c devices/uart-16550.c
CONFIG_NO_LEARN-files := core/learn.c
CONFIG_NO_GICV2-files := $(wildcard $(PORT)/gicv2-*)
CONFIG_NO_AARCH32-files := $(PORT)/aarch32.c
CONFIG_NO_DIRECT_IRQ-files := $(PORT)/direct.c $(PORT)/direct-vectors.S
CONFIG_NO_BUDGET-files := $(PORT)/budget.c
CONFIG_NO_VIRTIO-files := devices/virtio.c
CONFIG_NO_ELASTIC-files := core/frames.c core/spares.c
CONFIG_NO_RECOVERY-files := core/partner.c core/seal.c core/snapshot.c core/watchdog.c \
	devices/watchdog.c
CONFIG_NO_IOMMU-files := core/dma.c $(wildcard $(addprefix $(PORT)/,smmu.c iommu.c vtd*.c amdvi*.c))
CONFIG_NO_PCI_DEVICES-files := devices/pci-function.c devices/pci-hardware.c devices/pci-messages.c
CONFIG_NO_ITS-files := $(wildcard $(PORT)/its*.c)
chosen := $(foreach option,$(OPTIONS),$(if $(filter y,$($(option))),$(option)))

sources := $(filter-out $(generators) $(PORT_UNUSED) $(foreach option,$(chosen),$($(option)-files)), \
	$(sort $(wildcard model/*.c core/*.c devices/*.c drivers/*.c $(PORT)/*.c $(PORT)/*.S) $(PORT_MORE)))
objects := $(sources:%=$(OBJ)/%.o)

CPPFLAGS := $(ABI_INCLUDE) -I. -I$(PORT) -I$(OBJ) $(chosen:%=-D%)
CFLAGS := -std=gnu11 -O2 -g $(FREESTANDING_CFLAGS) $(PORT_CFLAGS) $(WARNINGS) -Wshadow -Wundef \
	-Wmissing-prototypes -Wstack-usage=1024 -fno-strict-aliasing -ffunction-sections \
	-fno-tree-loop-distribute-patterns $(EXTRA_CFLAGS)
compile = $(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -MT $@ -MF $@.d

$(call flags_stamp,$(OBJ)/flags,$(CC) $(CPPFLAGS) $(CFLAGS))
$(call flags_stamp,$(OBJ)/link-flags,$(LD) $(OBJCOPY) $(objects))

# A port may make several firmwares. Each has the sources in its NAME-files, and no other's.
FIRMWARES ?= jailhouse
images := $(FIRMWARES:%=$(OUT)/%.bin)
objects_of = $(filter-out $(foreach other,$(filter-out $(1),$(FIRMWARES)), \
	$($(other)-files:%=$(OBJ)/%.o)),$(objects))

.PHONY: all size clean
all: $(images)

$(images): %.bin: %.elf
	$(call say,OBJCOPY,$@)
	$(Q)$(OBJCOPY) -O binary $< $@

$(images:.bin=.elf): $(OUT)/%.elf: $(OBJ)/image.lds $(objects) $(OBJ)/link-flags
	$(call say,LD,$@)
	$(Q)$(LD) -static -z noexecstack -z max-page-size=4096 --build-id=none --gc-sections \
		$(PORT_LDFLAGS) -T $< -o $@ $(call objects_of,$*)

$(OBJ)/%.o: % $(OBJ)/flags
	$(call say,CC,hypervisor/$<)
	@mkdir -p $(@D)
	$(Q)$(compile) -c $< -o $@

$(filter %.S.o,$(objects)): $(OBJ)/offsets.h

$(OBJ)/offsets.h: $(PORT)/offsets.c $(OBJ)/flags
	$(call say,GEN,hypervisor/$(@F))
	$(Q)$(compile) -S $< -o $@.s
	$(Q)sed -n 's/^\.ascii "-> \(.*\)"$$/#define \1/p' $@.s >$@

$(OBJ)/image.lds: firmware.lds.S $(OBJ)/flags
	$(call say,GEN,hypervisor/$(@F))
	$(Q)$(compile) -E -P $< -o $@

generated := $(OBJ)/offsets.h $(OBJ)/image.lds
-include $(addsuffix .d,$(objects) $(generated))

# Counts each file that the compiler read, apart from the one that it generated.
size: $(FIRMWARES:%=size-%)
size-%: $(OUT)/%.bin
	$(Q)cat $(addsuffix .d,$(call objects_of,$*) $(generated)) | tr -s ' \\:' '\n' | \
		grep -E '\.([chS]|inc)$$' | xargs realpath | grep -v '/offsets\.h$$' | sort -u >$(OBJ)/$@
	$(Q)cloc --quiet --hide-rate --skip-uniqueness --force-lang=C,h --force-lang=C,S \
		--force-lang=C,inc --csv --list-file=$(OBJ)/$@ --out=$(OBJ)/$@.csv
	@awk -F, -v bytes=$$(wc -c <$<) '$$2 == "SUM" { print "$(strip $(<F) $(LABEL)):", bytes, \
		"bytes, from", $$5, "lines of code in", $$1, "files" }' $(OBJ)/$@.csv

clean:
	$(Q)rm -rf $(OUT)/.objects $(OUT)/*.bin $(OUT)/*.elf
