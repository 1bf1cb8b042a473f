# SPDX-License-Identifier: GPL-2.0-only
#
# Host tests: the model, the core and the drivers on the fake port, under sanitizers.
#
#   make run [SEED=number] [ONLY=part-of-a-name]

HOSTCC ?= gcc
override CC := $(HOSTCC)

include ../../tools/build/common.mk

OBJ := $(O)/hypervisor/.objects/fake

sources := $(patsubst ../%,%,$(sort $(wildcard \
	$(addsuffix /*.c,../model ../core ../devices ../drivers ../arch/fake ../tests))))
objects := $(sources:%=$(OBJ)/%.o)

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
CPPFLAGS := -I$(SRC)/hypervisor/include -I.. -I../arch/fake -DCONFIG_FENCE
# Older sanitizers crash in a position-independent program if the kernel randomizes too many bits.
CFLAGS := -std=gnu11 -O1 -g -fno-omit-frame-pointer -fno-pie -U_FORTIFY_SOURCE $(SANITIZERS) \
	$(WARNINGS) -Wshadow -Wundef -Wmissing-prototypes -fno-strict-aliasing $(EXTRA_CFLAGS)
WRAPPED := pool_alloc pool_free reserve_add uart_write \
	arch_limits arch_setup arch_cell_update arch_cpu_resume
LDFLAGS := -no-pie $(SANITIZERS) $(WRAPPED:%=-Wl,--wrap=%) $(EXTRA_CFLAGS)

# Another CPU may get a turn at any branch in the core.
PREEMPTIBLE := -fsanitize-coverage=trace-pc
$(OBJ)/core/%.o $(OBJ)/devices/%.o: private FILE_CFLAGS := $(PREEMPTIBLE)
# These loop a lot, and only under hypervisor.lock.
$(OBJ)/core/paging.c.o $(OBJ)/core/pool.c.o: private FILE_CFLAGS :=
# Everything else uses the sanitizer's versions, which check their arguments.
RENAMED := -ffreestanding $(foreach name,memset memcpy memcmp,-D$(name)=firmware_$(name))
$(OBJ)/core/string.c.o: private FILE_CFLAGS := $(RENAMED)

$(call flags_stamp,$(OBJ)/flags,$(CC) $(CPPFLAGS) $(CFLAGS) $(PREEMPTIBLE) $(RENAMED))
$(call flags_stamp,$(OBJ)/link-flags,$(LDFLAGS) $(objects))

.PHONY: all run clean
all: $(OBJ)/host-tests

run: $(OBJ)/host-tests
	$(Q)SEED='$(SEED)' $< $(ONLY)

$(OBJ)/host-tests: $(objects) $(OBJ)/link-flags
	$(call say,HOSTLD,$@)
	$(Q)$(CC) $(LDFLAGS) -o $@ $(objects)

$(OBJ)/%.o: ../% $(OBJ)/flags
	$(call say,HOSTCC,hypervisor/$*)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CPPFLAGS) $(CFLAGS) $(FILE_CFLAGS) -MMD -MP -MF $@.d -c $< -o $@

-include $(objects:%=%.d)

clean:
	$(Q)rm -rf $(OBJ)
