# SPDX-License-Identifier: GPL-2.0-only
#
# The install targets of the top Makefile.

# This machine's Python says nothing of another's. The command also looks in the second place.
ifeq ($(origin prefix)$(DESTDIR),undefined)
python_site = $(shell $(PYTHON3) -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
else
python_site = $(prefix)/lib/python3/dist-packages
endif

prefix           ?= /usr/local
exec_prefix      ?= $(prefix)
sbindir          ?= $(exec_prefix)/sbin
libexecdir       ?= $(exec_prefix)/libexec
firmwaredir      ?= /lib/firmware
pythondir        ?= $(python_site)
INSTALL_MOD_PATH ?= $(DESTDIR)

python_files = $(patsubst tools/%,%,$(shell find -L tools/pyjailhouse -type f ! -name '*.pyc'))

.PHONY: install modules_install firmware_install tool_inmates_install

install: modules_install firmware_install tool_inmates_install
	$(call say,INSTALL,$(sbindir)/jailhouse)
	$(Q)install -D -m 755 tools/jailhouse "$(DESTDIR)$(sbindir)/jailhouse"
	$(call say,INSTALL,$(pythondir)/pyjailhouse)
	$(Q)set -e; for file in $(python_files); do \
		install -D -m 644 tools/$$file "$(DESTDIR)$(pythondir)/$$file"; done

# Kbuild knows where the module belongs, and signs and compresses it as the kernel expects.
modules_install: driver
	$(Q)$(MAKE) -C $(KDIR) M=$(O)/driver O= ARCH=$(ARCH) CROSS_COMPILE='$(CROSS_COMPILE)' \
		INSTALL_MOD_PATH="$(if $(INSTALL_MOD_PATH),$$(realpath -m "$(INSTALL_MOD_PATH)"))" \
		modules_install

firmware_install: firmware
	$(call say,INSTALL,$(firmwaredir)/jailhouse.bin)
	$(Q)install -D -m 644 -t "$(DESTDIR)$(firmwaredir)" $(O)/hypervisor/jailhouse*.bin

# Inmates that the command itself loads. The demos and tests stay in the build tree.
tool_inmates_install: inmates
	$(Q)set -e; for file in $(O)/inmates/tools/$(ARCH)/*.bin; do \
		test ! -e $$file || install -D -m 644 -t "$(DESTDIR)$(libexecdir)/jailhouse" $$file; done
