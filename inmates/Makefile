# SPDX-License-Identifier: BSD-2-Clause

include ../tools/build/common.mk

programs := demos/$(ARCH) tests/$(ARCH) tools/$(ARCH)
settings := O=$(O) ARCH=$(ARCH) CROSS_COMPILE='$(CROSS_COMPILE)' INMATES_LIB=$(SRC)/inmates/lib \
	INMATE_WARNINGS='$(WARNINGS)'

.PHONY: all clean lib rtos/apps rtos/kernel $(programs)
all: $(programs)

# Each directory could build the library, and in parallel they would do so at once.
rtos/kernel: lib
$(programs): lib rtos/kernel

lib rtos/apps rtos/kernel $(programs):
	$(Q)$(MAKE) -C $@ $(settings)

clean:
	$(Q)test ! -d $(O)/inmates || find $(O)/inmates \( -name '*.[oda]' -o -name '*.bin' \
		-o -name '*.elf' -o -name '*.prog' -o -name '.*.cmd' -o -name bare -type d -empty \) -delete
