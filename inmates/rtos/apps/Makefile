# SPDX-License-Identifier: BSD-2-Clause

include ../Makefile.freertos

INMATES := freertos-demo.bin freertos-test.bin freertos-bench.bin

freertos-demo-y := demo.o $(FREERTOS_OBJECTS)
freertos-test-y := test.o test-fpu.o $(FREERTOS_OBJECTS)
freertos-bench-y := bench.o $(FREERTOS_OBJECTS)
FPU_OBJECTS     := demo.o

$(eval $(call DECLARE_TARGETS,$(INMATES)))
