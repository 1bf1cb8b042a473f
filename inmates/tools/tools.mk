# SPDX-License-Identifier: BSD-2-Clause
#
# Inmates that the command itself loads. Each port's directory includes this.

INMATES_LIB ?= ../../lib
include $(INMATES_LIB)/Makefile.lib

INMATES := selftest-interference.bin selftest-isolation.bin selftest-latency.bin

selftest-interference-y := ../selftest-interference.o
selftest-isolation-y    := ../selftest-isolation.o selftest-attempts.o
selftest-latency-y      := latency.o latency-stats.o
latency.o-source        := ../../demos/latency.c
latency-stats.o-source  := ../../demos/latency-stats.c

$(eval $(call DECLARE_TARGETS,$(INMATES)))

loader := $(inmate_out)/linux-loader

all: $(loader).bin

$(eval $(call inmate_object_rule,$(loader).o,$(abspath linux-loader.S),$$(INMATE_WARNINGS)))

# It runs without the library. RISC-V's assembler leaves even local addresses to the linker.
$(loader).elf: $(loader).o
	$(call say,LD,$@)
	$(Q)$(LD) -static -nostdlib -z noexecstack -Ttext=0 -e 0 $< -o $@

$(loader).bin: $(loader).elf
	$(call say,OBJCOPY,$@)
	$(Q)$(OBJCOPY) -O binary -j .text $< $@
