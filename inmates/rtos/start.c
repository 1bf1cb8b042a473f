// SPDX-License-Identifier: BSD-2-Clause
/* The way to main(), and the kernel's hooks. An application may replace those. */
#include "internal.h"

#define WEAK __attribute__((weak))

void inmate_main(void)
{
	rtos_interrupts_init();
	rtos_console_init();
	panic("main() returned %d\n", main());
}

WEAK void vApplicationIdleHook(void)
{
	halt();
}

WEAK void vApplicationMallocFailedHook(void)
{
	panic("FreeRTOS's heap is full; raise configTOTAL_HEAP_SIZE\n");
}

WEAK void vApplicationStackOverflowHook(TaskHandle_t task, char *name)
{
	(void)task;
	panic("Task \"%s\" has overflowed its stack; give it a larger one\n", name);
}
