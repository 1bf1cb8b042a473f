# SPDX-License-Identifier: BSD-2-Clause

include Makefile.lib

all: $(inmate_library) $(inmate_bare_board)
