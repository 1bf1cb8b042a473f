# SPDX-License-Identifier: GPL-2.0-only

# The floating-point and vector registers are the guest's and are not saved. The firmware runs at
# whatever physical address it has, so its code is PC-relative and its pointers are relocated.
PORT_CFLAGS := -march=rv64imac_zicsr_zifencei -mabi=lp64 -mcmodel=medany -mstrict-align \
	-msmall-data-limit=0 -fomit-frame-pointer -DCONFIG_NO_PORTS -DCONFIG_NO_WAYS -DCONFIG_NO_PL011
PORT_LDFLAGS := -m elf64lriscv -pie --no-dynamic-linker -z notext
PORT_UNUSED := devices/pl011.c

# With MONITOR=y, the port makes the image that opensbi/ carries.
ifeq ($(MONITOR),y)
OBJ := $(OBJ)-monitor
FIRMWARES := monitor
override CONFIG_NO_IOMMU := y
PORT_CFLAGS += -DCONFIG_MONITOR -DCONFIG_FENCE
PORT_MORE := $(wildcard $(PORT)/monitor/*.[cS])
PORT_UNUSED += $(addprefix $(PORT)/,aplic.c dispatch.c entry.S handover.c hart.c imsic.c vectors.S)
endif
