# SPDX-License-Identifier: GPL-2.0-only

# The vector registers are the guest's and are not saved. An NMI comes on the same stack.
PORT_CFLAGS := -m64 -mcmodel=small -mgeneral-regs-only -mno-red-zone -fomit-frame-pointer
PORT_LDFLAGS := -m elf_x86_64
PORT_UNUSED := devices/pl011.c

FIRMWARES := jailhouse-amd jailhouse-intel
jailhouse-amd-files := $(wildcard $(PORT)/svm*.[cS]) $(PORT)/hpet.c
jailhouse-intel-files := $(wildcard $(PORT)/vmx*.[cS])
PORT_UNUSED += model/config-fence.c model/fence.c
