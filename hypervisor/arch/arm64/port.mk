# SPDX-License-Identifier: GPL-2.0-only

# The vector registers and x18 are the guest's and are not saved. Early code runs with the MMU off,
# where an unaligned access faults.
PORT_CFLAGS := -mgeneral-regs-only -ffixed-x18 -mstrict-align \
	-fomit-frame-pointer -mfix-cortex-a53-835769 -DCONFIG_NO_PORTS -DCONFIG_NO_WAYS \
	-DCONFIG_NO_MESSAGE_FILTER
PORT_LDFLAGS := --fix-cortex-a53-843419
PORT_UNUSED := devices/pci-messages.c devices/uart-16550.c
PORT_UNUSED += model/config-fence.c model/fence.c
