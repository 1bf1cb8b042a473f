# SPDX-License-Identifier: GPL-2.0-only
#
# What every Makefile of the project shares: directories, toolchain, flags and quiet output.

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:

SRC := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))../..)
ifneq ($(words $(SRC)),1)
$(error make cannot build in a path with spaces; move the source tree)
endif

# A name this short is not taken from the environment.
ifeq ($(origin O),environment)
O :=
endif
ifneq ($(word 2,$(O)),)
$(error O=$(O): make cannot build in a path with spaces; choose another directory)
endif
override O := $(abspath $(or $(O),$(SRC)))

# Architecture: as given, else the cross compiler's, else this machine's.

arch_names_arm64 := arm64 aarch64
arch_names_x86   := x86 x86_64
arch_names_riscv := riscv riscv64
triplet_arm64    := aarch64-linux-gnu
triplet_x86      := x86_64-linux-gnu
triplet_riscv    := riscv64-linux-gnu

arch_of = $(strip $(foreach a,arm64 x86 riscv,$(if $(filter $(1),$(arch_names_$(a))),$(a))))
cpu_of  = $(firstword $(subst -, ,$(notdir $(lastword $(1)))))

host_cpu   := $(shell uname -m)
given_arch := $(or $(ARCH),$(call arch_of,$(call cpu_of,$(CROSS_COMPILE))),$(host_cpu))
override ARCH := $(call arch_of,$(given_arch))
ifeq ($(ARCH),)
$(error ARCH=$(given_arch) is not supported; use ARCH=arm64, x86 or riscv)
endif

# Toolchain

ifneq ($(ARCH),$(call arch_of,$(host_cpu)))
CROSS_COMPILE ?= $(triplet_$(ARCH))-
endif

# As in Kbuild, a tool is replaced on the command line, never by the environment.
CC      := $(CROSS_COMPILE)gcc
LD      := $(CROSS_COMPILE)ld
AR      := $(CROSS_COMPILE)ar
OBJCOPY := $(CROSS_COMPILE)objcopy
OBJDUMP := $(CROSS_COMPILE)objdump
PYTHON3 ?= python3

cc_target := $(shell $(CC) -dumpmachine 2>/dev/null)
ifneq ($(cc_target),)
cc_version := $(shell $(CC) --version | head -n 1)
cc_include := $(shell $(CC) -print-file-name=include)
else ifneq ($(filter-out clean $(GOALS_WITHOUT_CC),$(or $(MAKECMDGOALS),all)),)
cc_package := gcc$(if $(CROSS_COMPILE),-$(subst _,-,$(triplet_$(ARCH))))
$(error cannot run the compiler "$(CC)"; install $(cc_package), or set CROSS_COMPILE or CC)
endif

# Our O would reach Kbuild, to which it means the kernel's own build. From Linux 6.13 on, an empty
# one means the kernel's source.
kbuild_directories = -C $(KDIR) O=$(or $(KBUILD_OUTPUT),$(abspath $(KDIR)))

# Flags

ABI_INCLUDE := -I$(SRC)/hypervisor/include \
	$(addprefix -include ,$(wildcard $(SRC)/include/jailhouse/config.h))

WARNINGS := -Wall -Wextra -Werror

# Each option undoes a default that some distribution or SDK builds into its compiler or its CC.
freestanding_arm64 := -mbranch-protection=none -mno-outline-atomics
freestanding_x86   := -fcf-protection=none
BARE_CFLAGS := -ffreestanding -fno-pic -fno-pie -fno-common -fno-lto -U_FORTIFY_SOURCE \
	-fno-stack-protector -fno-stack-clash-protection \
	-fno-asynchronous-unwind-tables -fno-unwind-tables \
	$(freestanding_$(call arch_of,$(call cpu_of,$(cc_target))))

# $(call hide_path,DIRECTORY,NAME). Before GCC 13, only the second option reaches the assembler.
hide_path = -ffile-prefix-map=$(1)=$(2) -fdebug-prefix-map=$(1)=$(2)
PATH_CFLAGS := $(call hide_path,$(SRC),.) $(call hide_path,$(O),.) \
	$(call hide_path,$(cc_include),gcc)

FREESTANDING_CFLAGS := $(BARE_CFLAGS) -nostdinc -isystem $(cc_include) $(PATH_CFLAGS)

# Output. In a recipe, `$(call say,CC,$@)` is a line of its own and `$(Q)` precedes each command.

ifeq ($(V),1)
Q   :=
say  = @:
else
Q   := @
say  = @printf '  %-8s%s\n' '$(strip $(1))' '$(patsubst $(SRC)/%,%,$(patsubst $(O)/%,%,$(2)))'
endif

# $(call flags_stamp,FILE,TEXT) defines a rule for FILE, which is rewritten only when TEXT, the
# compiler's version or ABI_INCLUDE changes. Whatever is built with TEXT should depend on FILE.

flags_stamp = $(eval $(flags_stamp_rule))

define flags_stamp_rule
stamp_text_$(strip $(1)) := $$(strip $$(2) $$(cc_version) $$(ABI_INCLUDE))
ifneq ($$(stamp_text_$(strip $(1))),$$(strip $$(file <$(strip $(1)))))
$(1): FORCE
endif
$(1):
	@mkdir -p $$(@D)
	@printf '%s\n' '$$(subst ','\'',$$(stamp_text_$(strip $(1))))' >$$@
endef

.PHONY: FORCE
FORCE:
