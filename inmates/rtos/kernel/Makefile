# SPDX-License-Identifier: BSD-2-Clause

include ../Makefile.rt

all: $(RT_KERNEL) $(rt_runtime)

# Its part of the SDK, beside the library's.
.PHONY: install
install: all
	$(call say,INSTALL,$(sdkdir)/rt)
	$(Q)install -D -m 644 -t "$(DESTDIR)$(sdkdir)/include" include/*.h
	$(Q)install -D -m 644 -t "$(DESTDIR)$(sdkdir)/rt" $(RT_KERNEL) $(rt_runtime) $(rt_script) \
		program/image.S
