# SPDX-License-Identifier: GPL-2.0-only
#
# Compiles each $(ARCH)/NAME.c to NAME.cell: the bytes of its object `config`, and no others.

include ../tools/build/common.mk

OUT     := $(O)/configs/$(ARCH)
cells   := $(patsubst $(ARCH)/%.c,$(OUT)/%.cell,$(wildcard $(ARCH)/*.c))
objects := $(cells:.cell=.o)

# A section of its own keeps `config` apart from notes, unwind tables, padding and other data.
compile := $(CC) $(WARNINGS) $(ABI_INCLUDE) $(EXTRA_CFLAGS) $(FREESTANDING_CFLAGS) \
	-fdata-sections -fno-zero-initialized-in-bss -fno-sanitize=all

.PHONY: all clean
all: $(cells)
	@:

$(call flags_stamp,$(OUT)/.flags,$(compile) $(OBJCOPY))

$(objects): $(OUT)/%.o: $(ARCH)/%.c $(OUT)/.flags
	$(call say,CC,$@)
	$(Q)$(compile) -MMD -MP -c $< -o $@

$(cells): %.cell: %.o
	$(call say,CELL,$@)
	$(Q)$(OBJCOPY) -O binary -j .data.config -j .rodata.config $< $@
	@test -s $@ || { echo 'configs/$(ARCH)/$(*F).c: define a global named "config"' >&2; exit 1; }

clean:
	$(Q)rm -f $(foreach name,*.cell *.o *.d .flags,$(O)/configs/*/$(name))

-include $(objects:.o=.d)
