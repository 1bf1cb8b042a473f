/* SPDX-License-Identifier: BSD-2-Clause */
/* The settings that the board support depends on. Every FreeRTOSConfig.h includes this. */
#ifndef INMATE_RTOS_BOARD_H
#define INMATE_RTOS_BOARD_H

#include <inmate.h>

#define configTICK_TYPE_WIDTH_IN_BITS  TICK_TYPE_WIDTH_64_BITS
#define configUSE_MUTEXES	       1
#define INCLUDE_vTaskSuspend	       1 /* makes portMAX_DELAY mean for ever */
#define INCLUDE_xTaskGetSchedulerState 1

/* For all tasks: the compiler uses those registers for more than floating point. */
#define configUSE_TASK_FPU_SUPPORT 2

/* A cell's GIC has five bits of priority. A lower value is more urgent. */
#define configUNIQUE_INTERRUPT_PRIORITIES     32
#define configMAX_API_CALL_INTERRUPT_PRIORITY 18

void rtos_tick_start(void);
void rtos_tick_advance(void);

#define configSETUP_TICK_INTERRUPT() rtos_tick_start()
#define configCLEAR_TICK_INTERRUPT() rtos_tick_advance()

#endif
