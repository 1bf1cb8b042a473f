# SPDX-License-Identifier: BSD-2-Clause
#
# The kernel's demos, for the Makefile in a port's directory of demos.

rt_demos := ../../rtos/demos
rt_base  := $(rt_demos)/timeline.o $(RT_KERNEL)

INMATES += rt-budgets.bin rt-standby.bin rt-migration.bin rt-driver-fault.bin

rt-budgets-y   := $(rt_demos)/budgets.o $(rt_base)
rt-standby-y   := $(rt_demos)/standby.o $(rt_base)
rt-migration-y := $(rt_demos)/migration.o $(rt_base) $(call rt_programs,filter)
rt-driver-fault-y := $(rt_demos)/driver-fault.o $(rt_base) $(call rt_programs,responder)

filter-y    := $(rt_demos)/filter.o
responder-y := $(rt_demos)/responder.o

$(eval $(call DECLARE_PROGRAMS,filter responder))
