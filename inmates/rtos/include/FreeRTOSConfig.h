/* SPDX-License-Identifier: BSD-2-Clause */
/* For applications that have none of their own. To change it, put a copy beside your Makefile. */
#ifndef FREERTOS_CONFIG_H
#define FREERTOS_CONFIG_H

#include <rtos-board.h>

#define configTICK_RATE_HZ	       1000
#define configMAX_PRIORITIES	       8
#define configUSE_PREEMPTION	       1
#define configTOTAL_HEAP_SIZE	       (256 * 1024)
#define configMINIMAL_STACK_SIZE       512 /* words, of which a task's context takes 102 */
#define configCHECK_FOR_STACK_OVERFLOW 2

#define configUSE_IDLE_HOOK	     1
#define configUSE_TICK_HOOK	     0
#define configUSE_MALLOC_FAILED_HOOK 1

#define configUSE_RECURSIVE_MUTEXES   1
#define configUSE_COUNTING_SEMAPHORES 1

#define configUSE_TIMERS	     1
#define configTIMER_TASK_PRIORITY    (configMAX_PRIORITIES - 1)
#define configTIMER_QUEUE_LENGTH     16
#define configTIMER_TASK_STACK_DEPTH configMINIMAL_STACK_SIZE

#define INCLUDE_eTaskGetState		    1
#define INCLUDE_uxTaskGetStackHighWaterMark 1
#define INCLUDE_uxTaskPriorityGet	    1
#define INCLUDE_vTaskDelay		    1
#define INCLUDE_vTaskDelete		    1
#define INCLUDE_vTaskPrioritySet	    1
#define INCLUDE_xTaskDelayUntil		    1
#define INCLUDE_xTimerPendFunctionCall	    1

#define configASSERT(condition)                                                                   \
	do {                                                                                      \
		if (!(condition))                                                                 \
			panic("%s:%d: assertion failed in %s()\n", __FILE__, __LINE__, __func__); \
	} while (0)

#endif
