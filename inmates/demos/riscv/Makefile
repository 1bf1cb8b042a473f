# SPDX-License-Identifier: BSD-2-Clause

INMATES_LIB ?= ../../lib
include $(INMATES_LIB)/../rtos/Makefile.rt

INMATES := hello.bin latency.bin ivshmem-demo.bin virtio-demo.bin watchdog-demo.bin \
	dma-demo.bin

hello-y    := ../hello.o
latency-y := ../latency.o ../latency-stats.o
ivshmem-demo-y := ../ivshmem-demo.o
virtio-demo-y := ../virtio-demo.o
watchdog-demo-y := ../watchdog-demo.o
dma-demo-y := ../dma-demo.o

include ../../rtos/demos/demos.mk

$(eval $(call DECLARE_TARGETS,$(INMATES)))
