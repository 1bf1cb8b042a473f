# SPDX-License-Identifier: BSD-2-Clause

include ../Makefile.tests
