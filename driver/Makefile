# SPDX-License-Identifier: GPL-2.0-only
#
# Builds $(O)/driver/jailhouse.ko for the kernel in KDIR. Kbuild has the list of objects.

include ../tools/build/common.mk

KDIR ?= /lib/modules/$(shell uname -r)/build
out := $(O)/driver

# Before Linux 6.13, Kbuild writes a module's objects beside its sources, so link them there.
ifneq ($(realpath $(out)),$(realpath $(CURDIR)))
links := $(addprefix $(out)/,Kbuild $(wildcard *.c arch/$(ARCH)/*.c))
endif

# Debian splits a kernel's headers in two directories, of which this names the other.
kernel_source := $(dir $(shell sed -n 's/^include \(.*\/Makefile\)$$/\1/p' $(KDIR)/Makefile 2>/dev/null))

# Unlike ccflags-y, this also reaches the file that modpost generates. DKMS does without it, so
# that a new compiler's warning does not cost a user the module.
flags := -Werror $(PATH_CFLAGS) $(foreach path,$(realpath $(KDIR) $(kernel_source)), \
	$(call hide_path,$(path),linux))

products := *.o .*.o *.ko *.mod *.mod.c .*.cmd .*.d Module.symvers modules.order

.PHONY: all clean

all: $(links)
	$(Q)$(MAKE) $(kbuild_directories) M=$(out) ARCH=$(ARCH) CROSS_COMPILE='$(CROSS_COMPILE)' \
		KCFLAGS='$(KCFLAGS) $(flags)' modules

# A link that leads to another checkout is replaced.
$(foreach link,$(links),$(if $(filter $(realpath $(link:$(out)/%=%)),$(realpath $(link))),,$(link))): \
		$(out)/%: FORCE
	@mkdir -p $(@D)
	@rm -f $(@:.c=.o)
	$(Q)ln -sf $(CURDIR)/$* $@

clean:
	$(call say,CLEAN,$(out))
	$(Q)rm -f $(links) $(foreach dir,$(out) $(out)/arch/*,$(addprefix $(dir)/,$(products)))
