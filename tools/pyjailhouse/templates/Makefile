# Builds @NAME@.elf and @NAME@.bin from the C and assembly files here, with Cellblock's SDK.
#
#	make
#	jailhouse cell run @NAME@.elf

NAME    := @NAME@
SOURCES := $(wildcard *.c *.S)

# These may use floating point. Interrupts do not save those registers, so handlers may not.
FPU_SOURCES :=

CFLAGS ?= -O2 -g -Wall -Wextra

ifneq ($(shell uname -m),aarch64)
CROSS_COMPILE ?= aarch64-linux-gnu-
endif
ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
OBJCOPY    ?= $(CROSS_COMPILE)objcopy
PKG_CONFIG ?= pkg-config

sdk = $(shell $(PKG_CONFIG) --silence-errors $(1) jailhouse-inmate-arm64)
sdk_cflags := $(call sdk,--cflags)

ifneq ($(MAKECMDGOALS),clean)
ifeq ($(sdk_cflags),)
$(error pkg-config finds no jailhouse-inmate-arm64; install pkg-config, and cellblock-sdk or \
	"make sdk_install". If the SDK has a prefix of its own, set PKG_CONFIG_PATH=PREFIX/share/pkgconfig)
endif
ifeq ($(shell command -v $(firstword $(CC))),)
$(error there is no $(firstword $(CC)); install gcc-aarch64-linux-gnu, or set CROSS_COMPILE)
endif
endif

objects := $(SOURCES:%=%.o)
$(FPU_SOURCES:%=%.o): sdk_cflags := $(filter-out $(call sdk,--variable=no_fpu),$(sdk_cflags))

.PHONY: all clean
.DELETE_ON_ERROR:

all: $(NAME).elf $(NAME).bin

$(objects): %.o: % Makefile
	$(CC) $(CFLAGS) $(sdk_cflags) -ffile-prefix-map="$(CURDIR)"=. -MMD -MP -c $< -o $@

$(NAME).elf: $(objects)
	$(CC) $^ $(call sdk,--libs) -o $@

$(NAME).bin: $(NAME).elf
	$(OBJCOPY) -O binary $< $@

clean:
	rm -f $(NAME).elf $(NAME).bin *.o *.d

-include $(objects:.o=.d)
