# SPDX-License-Identifier: BSD-2-Clause
#
# Each X.c or X.S here, and each portable ../X.c, is the test inmate X.bin. So is each directory X/,
# from all the sources in it.

INMATES_LIB ?= ../../lib
include $(INMATES_LIB)/Makefile.lib

sources := $(sort $(wildcard *.[cS] ../*.c */*.[cS]))
name_of  = $(firstword $(subst /, ,$(basename $(patsubst ../%,%,$(1)))))

$(foreach source,$(sources),$(eval $(call name_of,$(source))-y += $(basename $(source)).o))

INMATES := $(sort $(foreach source,$(sources),$(call name_of,$(source)).bin))

$(eval $(call DECLARE_TARGETS,$(INMATES)))
