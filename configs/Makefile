# SPDX-License-Identifier: GPL-2.0-only
#
# Compiles each $(ARCH)/NAME.c to NAME.cell: the bytes of its object `config`, and no others. Each
# $(ARCH)/dts/NAME.dts becomes dts/NAME.dtb.

include ../tools/build/common.mk

OUT     := $(O)/configs/$(ARCH)
cells   := $(patsubst $(ARCH)/%.c,$(OUT)/%.cell,$(wildcard $(ARCH)/*.c))
objects := $(cells:.cell=.o)
trees   := $(patsubst $(ARCH)/%.dts,$(OUT)/%.dtb,$(wildcard $(ARCH)/dts/*.dts))

DTC ?= dtc

# A section of its own keeps `config` apart from notes, unwind tables, padding and other data.
compile := $(CC) $(WARNINGS) $(ABI_INCLUDE) $(EXTRA_CFLAGS) $(FREESTANDING_CFLAGS) \
	-fdata-sections -fno-zero-initialized-in-bss -fno-sanitize=all

.PHONY: all clean
ifneq ($(shell command -v $(firstword $(DTC))),)
all: $(cells) $(trees)
	@:
else
all: $(cells)
	@echo 'configs: no device trees without "$(DTC)"; install device-tree-compiler, or set DTC' >&2
endif

$(call flags_stamp,$(OUT)/.flags,$(compile) $(OBJCOPY))

$(objects): $(OUT)/%.o: $(ARCH)/%.c $(OUT)/.flags
	$(call say,CC,$@)
	$(Q)$(compile) -MMD -MP -c $< -o $@

$(cells): %.cell: %.o
	$(call say,CELL,$@)
	$(Q)$(OBJCOPY) -O binary -j .data.config -j .rodata.config $< $@
	@test -s $@ || { echo 'configs/$(ARCH)/$(*F).c: define a global named "config"' >&2; exit 1; }

$(trees): $(OUT)/%.dtb: $(ARCH)/%.dts
	$(call say,DTC,$@)
	$(Q)mkdir -p $(@D) && $(DTC) -I dts -O dtb -o $@ $<

clean:
	$(Q)rm -f $(foreach name,*.cell *.o *.d .flags dts/*.dtb,$(O)/configs/*/$(name))

-include $(objects:.o=.d)
