# SPDX-License-Identifier: GPL-2.0-only
#
# The install targets of the top Makefile. `install` stays within the directories that Jailhouse's
# uses, since a Yocto recipe fails on a file that it does not package.

# This machine's Python says nothing of another's.
ifeq ($(origin prefix)$(DESTDIR),undefined)
python_site = $(shell $(PYTHON3) -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
else
python_site = $(prefix)/lib/python3/dist-packages
endif

prefix               ?= /usr/local
exec_prefix          ?= $(prefix)
sbindir              ?= $(exec_prefix)/sbin
libdir               ?= $(exec_prefix)/lib
libexecdir           ?= $(exec_prefix)/libexec
datarootdir          ?= $(prefix)/share
datadir              ?= $(datarootdir)
mandir               ?= $(datarootdir)/man
man5dir              ?= $(mandir)/man5
man8dir              ?= $(mandir)/man8
completionsdir       ?= /usr/share/bash-completion/completions
firmwaredir          ?= /lib/firmware
pythondir            ?= $(python_site)
pkgconfigdir         ?= $(datadir)/pkgconfig
systemdsystemunitdir ?= $(prefix)/lib/systemd/system
INSTALL_MOD_PATH     ?= $(DESTDIR)

python_files = $(patsubst tools/%,%,$(shell find -L tools/pyjailhouse -type f ! -name '*.pyc'))

# Jailhouse has these as programs of their own. The command goes by the name that it is run under.
subcommands := cell-linux cell-stats config-check config-collect config-create hardware-check

# $(call put,FILES,DIRECTORY)
define put
$(call say,INSTALL,$(2))
$(Q)install -D -m 644 -t "$(DESTDIR)$(2)" $(1)
endef

# $(call fill_in,TEMPLATE,FILE,MODE) sets each @VARIABLE@.
define fill_in
$(call say,INSTALL,$(2))
$(Q)install -D -m $(3) $(1) "$(DESTDIR)$(2)"
$(Q)sed -i $(foreach name,sbindir libexecdir pythondir,-e 's|@$(name)@|$($(name))|') "$(DESTDIR)$(2)"
endef

.PHONY: install modules_install firmware_install tool_inmates_install tool_install \
	device_install service_install sdk_install examples_install

install: modules_install firmware_install tool_inmates_install tool_install \
	$(if $(filter y,$(with_device)),device_install)

# Kbuild knows where the module belongs, and signs and compresses it as the kernel expects.
modules_install: driver
	$(Q)$(MAKE) $(kbuild_directories) M=$(O)/driver ARCH=$(ARCH) CROSS_COMPILE='$(CROSS_COMPILE)' \
		INSTALL_MOD_PATH="$(if $(INSTALL_MOD_PATH),$$(realpath -m "$(INSTALL_MOD_PATH)"))" \
		modules_install

firmware_install: firmware
	$(call put,$(O)/hypervisor/jailhouse*.bin,$(firmwaredir))

# Inmates that the command itself loads.
tool_inmates_install: inmates
	$(call put,$(O)/inmates/tools/$(ARCH)/*.bin,$(libexecdir)/jailhouse)

# Recipes that install the Python package themselves pass PIP=: to say so.
tool_install: docs
	$(call fill_in,tools/jailhouse,$(sbindir)/jailhouse,755)
	$(Q)ln -sf jailhouse "$(DESTDIR)$(sbindir)/ivshmem-demo"
	$(Q)install tools/jailhouse-cpu-agent "$(DESTDIR)$(sbindir)"
	$(Q)install -d "$(DESTDIR)$(libexecdir)/jailhouse"
	$(Q)set -e; for name in $(subcommands); do ln -sfr "$(DESTDIR)$(sbindir)/jailhouse" \
		"$(DESTDIR)$(libexecdir)/jailhouse/jailhouse-$$name"; done
ifeq ($(filter : true,$(PIP)),)
	$(call say,INSTALL,$(pythondir)/pyjailhouse)
	$(Q)set -e; for file in $(python_files); do \
		install -D -m 644 tools/$$file "$(DESTDIR)$(pythondir)/$$file"; done
endif
	$(call put,$(DOCS)/*.5,$(man5dir))
	$(call put,$(DOCS)/*.8,$(man8dir))
	$(call put,$(DOCS)/jailhouse,$(completionsdir))

device_install: device
	$(call say,INSTALL,$(libexecdir)/jailhouse/jailhouse-device)
	$(Q)install -D -t "$(DESTDIR)$(libexecdir)/jailhouse" $(O)/tools/device/jailhouse-device

service_install:
	$(call fill_in,tools/jailhouse.service,$(systemdsystemunitdir)/jailhouse.service,644)

sdk_install: inmates
	$(Q)$(MAKE) -C inmates/lib $(settings) install DESTDIR="$(DESTDIR)" version=$(version) \
		sdkdir="$(libdir)/jailhouse/$(ARCH)" pkgconfigdir="$(pkgconfigdir)"
	$(Q)$(MAKE) -C inmates/rtos/kernel $(settings) install DESTDIR="$(DESTDIR)" \
		sdkdir="$(libdir)/jailhouse/$(ARCH)"

latency_inmate_arm64 := gic-demo.bin
latency_inmate_x86   := apic-demo.bin
latency_inmate_riscv := latency.bin

examples_install: configs inmates
	$(call put,$(O)/configs/$(ARCH)/*.cell,$(datadir)/jailhouse/cells)
	$(call put,$(O)/inmates/demos/$(ARCH)/*.bin,$(datadir)/jailhouse/inmates)
	$(Q)cp $(O)/inmates/demos/$(ARCH)/$(latency_inmate_$(ARCH)) "$(DESTDIR)$(datadir)/jailhouse/inmates/latency.bin"
	$(Q)set -e; for tree in $(O)/configs/$(ARCH)/dts/*.dtb; do test ! -e $$tree || \
		install -D -m 644 -t "$(DESTDIR)$(datadir)/jailhouse/cells/dts" $$tree; done
