# SPDX-License-Identifier: GPL-2.0-only
#
# jailhouse-device. Unlike all else, it is a Linux program, and needs the target's C library.

include ../build/common.mk

OUT := $(O)/tools/device
program := $(OUT)/jailhouse-device
objects := $(patsubst %.c,$(OUT)/.objects/%.o,$(sort $(wildcard *.c)))

CFLAGS ?= -O2 -g -fstack-protector-strong
compile := $(CC) -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(WARNINGS) $(PATH_CFLAGS) \
	-I$(SRC)/hypervisor/include $(CPPFLAGS) $(CFLAGS) $(EXTRA_CFLAGS)
link := $(CC) $(CFLAGS) $(EXTRA_CFLAGS) $(LDFLAGS)
$(call flags_stamp,$(OUT)/.flags,$(compile) $(link))

.PHONY: all clean

all: $(program)

$(program): $(objects)
	$(call say,LD,$@)
	$(Q)$(link) -o $@ $^

$(OUT)/.objects/%.o: %.c $(OUT)/.flags
	$(call say,CC,$(OUT)/$*.o)
	@mkdir -p $(@D)
	$(Q)$(compile) -MMD -MP -c -o $@ $<

clean:
	$(Q)rm -rf $(program) $(OUT)/.objects $(OUT)/.flags

-include $(objects:.o=.d)
