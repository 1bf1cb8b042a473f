# Builds @NAME@.elf and @NAME@.bin from the C and assembly files here, with Cellblock's SDK.
#
#	make
#	jailhouse cell run @NAME@.elf
#
# ARCH is arm64, x86 or riscv. By default it is that of a given compiler, or of an installed SDK.

NAME    := @NAME@
SOURCES := $(wildcard *.c *.S)

# These may use floating point. Interrupts do not save those registers, so handlers may not.
FPU_SOURCES :=

CFLAGS ?= -O2 -g -Wall -Wextra

PKG_CONFIG ?= pkg-config

triplet_arm64 := aarch64-linux-gnu
triplet_x86   := x86_64-linux-gnu
triplet_riscv := riscv64-linux-gnu
arch_of = $(strip $(foreach arch,arm64 x86 riscv, \
	$(if $(filter $(triplet_$(arch):%-linux-gnu=%)%,$(1)),$(arch))))
has_sdk = $(shell $(PKG_CONFIG) --exists jailhouse-inmate-$(1) 2>/dev/null && echo $(1))

given_cc := $(if $(filter default,$(origin CC)),$(CROSS_COMPILE:%=%gcc),$(CC))
native   := $(call arch_of,$(shell uname -m))
override ARCH := $(firstword $(call arch_of,$(ARCH)) $(ARCH) \
	$(if $(given_cc),$(call arch_of,$(shell $(given_cc) -dumpmachine 2>/dev/null))) \
	$(foreach arch,$(native) arm64 x86 riscv,$(call has_sdk,$(arch))) $(native) arm64)

ifneq ($(ARCH),$(native))
CROSS_COMPILE ?= $(triplet_$(ARCH))-
endif
ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
OBJCOPY ?= $(CROSS_COMPILE)objcopy

sdk = $(shell $(PKG_CONFIG) --silence-errors $(1) jailhouse-inmate-$(ARCH))
sdk_cflags := $(call sdk,--cflags)

ifneq ($(MAKECMDGOALS),clean)
ifeq ($(sdk_cflags),)
$(error pkg-config finds no jailhouse-inmate-$(ARCH); install pkg-config, and cellblock-sdk or \
	"make sdk_install". If the SDK has a prefix of its own, set PKG_CONFIG_PATH=PREFIX/share/pkgconfig)
endif
ifeq ($(shell command -v $(firstword $(CC))),)
$(error there is no $(firstword $(CC)); install gcc-$(subst _,-,$(triplet_$(ARCH))), or set CROSS_COMPILE)
endif
endif

objects := $(SOURCES:%=%.o)
$(FPU_SOURCES:%=%.o): sdk_cflags := $(filter-out $(call sdk,--variable=no_fpu),$(sdk_cflags))

.PHONY: all clean
.DELETE_ON_ERROR:

all: $(NAME).elf $(NAME).bin

$(objects): %.o: % Makefile
	$(CC) $(CFLAGS) $(sdk_cflags) -ffile-prefix-map="$(CURDIR)"=. -MMD -MP -c $< -o $@

@RTOS@$(NAME).elf: $(objects)
	$(CC) $^ $(call sdk,--libs) -o $@

$(NAME).bin: $(NAME).elf
	$(OBJCOPY) -O binary $< $@

clean:
	rm -f $(NAME).elf $(NAME).bin *.o *.d

-include $(objects:.o=.d)
