# SPDX-License-Identifier: BSD-2-Clause
#
# The kernel's test inmates, for the Makefile in a port's directory of tests.

rt_tests := ../../rtos/tests

# Some cases reach into the kernel.
inmate_options += -iquote $(rt_dir)/$(ARCH)

INMATES += rt-test.bin rt-bench.bin rt-peer.bin rt-virtio.bin

rt-test-y  := $(addprefix $(rt_tests)/,threads.o programs.o channels.o replicas.o wire.o) \
	$(RT_KERNEL) $(call rt_programs,rogue successor)
rt-bench-y := $(rt_tests)/bench.o $(RT_KERNEL) $(call rt_programs,rogue)
rt-peer-y  := $(addprefix $(rt_tests)/,peer.o moves.o) $(RT_KERNEL) \
	$(call rt_programs,rogue portly giant)
rt-virtio-y := $(rt_tests)/virtio.o $(RT_KERNEL)

rogue-y     := $(rt_tests)/rogue.o
successor-y := $(rt_tests)/successor.o
portly-y    := $(rogue-y)
portly-stack := 400K
giant-y     := $(rogue-y)
giant-stack := 5M

$(eval $(call DECLARE_PROGRAMS,rogue successor portly giant))
