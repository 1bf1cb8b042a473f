// SPDX-License-Identifier: BSD-2-Clause
/* FreeRTOS and its board support. The cases run in a task; none depends on the CPU's speed. */
#include <gic.h>
#include <rtos.h>
#include <test.h>
#include "../../tests/arm64/storm.h"

#include <message_buffer.h>

#define PATIENCE_MS 20000
#define PATIENCE    pdMS_TO_TICKS(PATIENCE_MS)

#define await(condition) wait_until(condition, PATIENCE_MS * 1000UL)

enum {
	BELOW = 1,
	RUNNER,
	ABOVE,
};

enum {
	SGI_LOW = 1,
	SGI_LOWEST,
	SGI_URGENT,
};

/* The tick started between these readings of the counter. */
static u64 before_start, after_start;

static bool masked_before_start;
static TaskHandle_t runner;

static TaskHandle_t spawn(TaskFunction_t function, void *argument, UBaseType_t priority)
{
	TaskHandle_t task;

	xTaskCreate(function, "helper", configMINIMAL_STACK_SIZE, argument, priority, &task);
	return task;
}

static void finish(void)
{
	xTaskNotifyGive(runner);
	vTaskDelete(NULL);
}

static bool join(unsigned int tasks)
{
	while (tasks && ulTaskNotifyTake(pdFALSE, PATIENCE))
		tasks--;
	return !tasks;
}

static void raise(unsigned int sgi)
{
	irq_send_sgi(cpu_id(), sgi);
}

/* The tick */

static u64 counts_for(TickType_t ticks)
{
	return ticks * timer_get_frequency() / configTICK_RATE_HZ;
}

static bool tick_is_early(void)
{
	TickType_t ticks = xTaskGetTickCount();

	return timer_get_virtual_ticks() < before_start + counts_for(ticks);
}

static bool tick_is_late(void)
{
	u64 now = timer_get_virtual_ticks();

	return now >= after_start + counts_for(xTaskGetTickCount() + 1);
}

static void test_tick(void)
{
	bool early = false;

	for (unsigned int i = 0; i < configTICK_RATE_HZ; i++) {
		vTaskDelay(1);
		early |= tick_is_early();
	}
	check(!early, "never ahead of the counter");
	check(await(!tick_is_late()), "not behind it after a second");

	taskENTER_CRITICAL();
	TickType_t entered = xTaskGetTickCount();

	delay_us(50000);
	TickType_t left = xTaskGetTickCount();

	taskEXIT_CRITICAL();
	check_equal(left, entered, "held up by a critical section");
	check(await(!tick_is_late()) && !tick_is_early(), "made up for afterwards");
}

/* Pre-emption */

static void spin_task(void *argument)
{
	for (volatile unsigned long *count = argument;; cpu_relax())
		++*count;
}

static void test_preemption(void)
{
	static unsigned long counts[2];
	volatile unsigned long *first = &counts[0], *second = &counts[1];
	TaskHandle_t tasks[] = { spawn(spin_task, &counts[0], BELOW),
				 spawn(spin_task, &counts[1], BELOW) };

	for (unsigned int i = 0; i < PATIENCE && !(*first && *second); i++)
		vTaskDelay(1);
	check(*first && *second, "the tick takes the CPU from tasks that never yield");

	unsigned long total = *first + *second;
	TickType_t start = xTaskGetTickCount();

	check(await(xTaskGetTickCount() > start + 10) && *first + *second == total,
	      "they do not run while a more urgent task does");

	vTaskPrioritySet(tasks[0], RUNNER);
	total = *first;
	check(await(*first != total), "tasks of one priority take turns");
	vTaskDelete(tasks[0]);
	vTaskDelete(tasks[1]);
}

/* Interrupts. Handlers leave a capital letter when they begin and a small one when they end. */

static char trace[16];
static unsigned int traced;

static void note(char event)
{
	trace[__atomic_fetch_add(&traced, 1, __ATOMIC_SEQ_CST) % (sizeof(trace) - 1)] = event;
}

static bool await_events(unsigned int count)
{
	return await(__atomic_load_n(&traced, __ATOMIC_SEQ_CST) >= count);
}

static void check_trace(const char *expected, const char *what)
{
	await_events(strlen(expected));
	check(!strcmp(trace, expected), "%s (%s)", what, trace);
	memset(trace, 0, sizeof(trace));
	__atomic_store_n(&traced, 0, __ATOMIC_SEQ_CST);
}

static void on_leaf(void *letters)
{
	note(((const char *)letters)[0]);
	note(((const char *)letters)[1]);
}

static void on_timer(void *argument)
{
	(void)argument;
	note('T');
	write_sysreg(CNTP_CTL_EL0, 0);
	irq_disable(PHYS_TIMER_IRQ);
	raise(SGI_URGENT);
	await_events(4);
	note('t');
}

static void on_low(void *argument)
{
	(void)argument;
	note('L');
	raise(SGI_LOWEST);
	write_sysreg(CNTP_TVAL_EL0, counts_for(1));
	write_sysreg(CNTP_CTL_EL0, CNT_CTL_ENABLE);
	await_events(5);
	note('l');
}

static void attach(unsigned int irq, unsigned int priority, rtos_handler_t handler, void *argument)
{
	irq_disable(irq);
	rtos_irq_attach(irq, priority, handler, argument);
}

static void test_nesting(void)
{
	attach(SGI_URGENT, RTOS_PRIORITY_API - 1, on_leaf, "Uu");
	attach(PHYS_TIMER_IRQ, RTOS_PRIORITY_API, on_timer, NULL);
	attach(SGI_LOW, RTOS_PRIORITY_API + 1, on_low, NULL);
	attach(SGI_LOWEST, RTOS_PRIORITY_API + 2, on_leaf, "Ww");
	raise(SGI_LOW);
	check_trace("LTUutlWw", "three handlers nest, and a less urgent one waits");

	attach(SGI_LOW, RTOS_PRIORITY_API, on_leaf, "Ll");
	taskENTER_CRITICAL();
	raise(SGI_LOW);
	raise(SGI_URGENT);
	await_events(2);
	delay_us(10000);
	note('|');
	taskEXIT_CRITICAL();
	check_trace("Uu|Ll", "a critical section lets only the urgent one in");
}

static void test_start(void)
{
	check(masked_before_start, "interrupts that call the kernel wait for the scheduler");
}

static void woken_task(void *argument)
{
	(void)argument;
	ulTaskNotifyTake(pdTRUE, portMAX_DELAY);
	note('*');
	vTaskDelete(NULL);
}

static void on_notify(void *task)
{
	BaseType_t woken = pdFALSE;

	note('N');
	vTaskNotifyGiveFromISR(task, &woken);
	portYIELD_FROM_ISR(woken);
	note('n');
}

static void on_outer(void *argument)
{
	(void)argument;
	note('O');
	raise(SGI_LOW);
	await_events(3);
	note('o');
}

static void test_wake(void)
{
	attach(SGI_LOW, RTOS_PRIORITY_API, on_notify, spawn(woken_task, NULL, ABOVE));
	attach(SGI_LOWEST, RTOS_PRIORITY_API + 1, on_outer, NULL);
	raise(SGI_LOWEST);
	await_events(1);
	note('.');
	check_trace("ONno*.", "a nested handler's task runs when the outer one ends");
}

/* Floating point */

#define FPU_ROUNDS	 50
#define FPCR_RMODE_SHIFT 22

struct fpu {
	u64 vectors[64];
	u64 fpcr, fpsr;
};

/* Loads the registers, writes `me` to *turn, spins until that changes, and stores the registers. */
void fpu_hold(const struct fpu *in, struct fpu *out, volatile unsigned long *turn,
	      unsigned long me);

static volatile unsigned long fpu_turn, fpu_intact[2];

static void fpu_task(void *argument)
{
	unsigned long me = (unsigned long)argument;
	struct fpu in = { .fpcr = (me + 1) << FPCR_RMODE_SHIFT, .fpsr = me + 1 }, out;

	for (unsigned long round = 0;; round++) {
		for (unsigned int i = 0; i < ARRAY_SIZE(in.vectors); i++)
			in.vectors[i] = me << 48 | round << 16 | i;
		fpu_hold(&in, &out, &fpu_turn, me);
		fpu_intact[me] += !memcmp(&in, &out, sizeof(in));
		if (round == FPU_ROUNDS - 1)
			break;
	}
	/* Only the other task's writes end a round, so its last one needs this. */
	fpu_turn = me;
	finish();
}

static void test_fpu(void)
{
	spawn(fpu_task, (void *)0, BELOW);
	spawn(fpu_task, (void *)1, BELOW);
	check(join(2), "two tasks pre-empt each other");
	check_equal(fpu_intact[0] + fpu_intact[1], 2 * FPU_ROUNDS, "each keeps its registers");
}

/* The console */

static void print_task(void *word)
{
	for (unsigned int i = 0; i < 10; i++)
		rtos_printf("<%-100s>\n", (const char *)word);
	finish();
}

static void test_printing(void)
{
	spawn(print_task, "left", BELOW);
	spawn(print_task, "right", BELOW);
	check(join(2), "two tasks have printed");
}

/* Prints how many bytes come before a full stop, and a checksum that depends on their order. */
static void test_input(void)
{
	u32 count = 0, sum = 0;
	int c;

	rtos_console_listen(cmdline_parse_int("uart-irq", 0));
	check(rtos_getchar(5) == -1, "the wait for input times out");
	rtos_printf("listening\n");
	while ((c = rtos_getchar(PATIENCE)) >= 0 && c != '.')
		sum += ++count * c;
	rtos_printf("%u bytes, sum %u\n", count, sum);
}

/* Messages. One task receives, and passes them to another that sends them back. */

#define MAX_MESSAGE 0x4000

static struct rtos_link link;
static MessageBufferHandle_t relay;
static volatile unsigned long received;

static void receive_task(void *argument)
{
	static u8 message[MAX_MESSAGE];

	(void)argument;
	for (;;) {
		long size = rtos_link_receive(&link, message, sizeof(message), portMAX_DELAY);

		configASSERT(size > 0 && size <= MAX_MESSAGE);
		received++;
		xMessageBufferSend(relay, message, size, portMAX_DELAY);
	}
}

static void send_task(void *argument)
{
	static u8 message[MAX_MESSAGE];

	(void)argument;
	for (;;) {
		size_t size = xMessageBufferReceive(relay, message, sizeof(message), portMAX_DELAY);

		rtos_link_send(&link, message, size, portMAX_DELAY);
	}
}

static bool message_waits(void)
{
	return __atomic_load_n(&link.link.ring.peer->head, __ATOMIC_ACQUIRE) > link.link.ring.tail;
}

/* The peer comes when this prints "listening". The tasks stay. */
static void test_link(void)
{
	u8 byte;

	if (!check(rtos_link_open(&link, 0, 0), "opens"))
		return;

	TickType_t start = xTaskGetTickCount();

	check(rtos_link_receive(&link, &byte, 1, 20) == -1 && xTaskGetTickCount() >= start + 20,
	      "the wait for a message times out");
	check(!rtos_link_send(&link, &byte, link_max_size(&link.link) + 1, portMAX_DELAY),
	      "a message that can never fit is refused");

	ivshmem_ring(&link.link.device, link.link.device.id, 0);
	check(!mmio_read32((u8 *)link.link.device.registers + IVSHMEM_REG_INT_CONTROL),
	      "a doorbell that no task waits for is the last");

	relay = xMessageBufferCreate(2 * MAX_MESSAGE);
	spawn(send_task, NULL, ABOVE);
	spawn(receive_task, NULL, ABOVE);

	irq_disable(link.link.device.irq);
	rtos_printf("listening\n");
	for (unsigned int i = 0; i < 6 * PATIENCE && !message_waits(); i++)
		vTaskDelay(1);
	vTaskDelay(200);
	check(message_waits() && !received, "without the doorbell, the receiver sleeps on");
	irq_enable(link.link.device.irq);
	check(await(received), "the doorbell wakes it");
}

static struct storm storm;

static void on_storm_timer(void *argument)
{
	(void)argument;
	storm_on_timer(&storm);
}

static void on_storm_device(void *task)
{
	storm_on_device(&storm);
	on_notify(task);
}

/* Each pair of interrupts wakes the task. */
static void test_storm(void)
{
	rtos_irq_attach(PHYS_TIMER_IRQ, RTOS_PRIORITY_API, on_storm_timer, NULL);
	rtos_irq_attach(STORM_UART_IRQ, RTOS_PRIORITY_API, on_storm_device, runner);
	for (storm_begin(&storm); !storm_is_over(&storm);) {
		storm_fire_timer();
		ulTaskNotifyTake(pdTRUE, portMAX_DELAY);
	}
	storm_report(&storm);
}

/* Mistakes, each of which ends the program with a message */

static void test_crash(void)
{
	mmio_read32((void *)0x7000001230);
}

static void test_overflow(void)
{
	volatile u8 *end = __builtin_alloca(4 * configMINIMAL_STACK_SIZE * sizeof(StackType_t));

	*end = 0;
	vTaskDelay(1);
	*end = 1;
}

static void test_urgent_call(void)
{
	attach(SGI_URGENT, RTOS_PRIORITY_API - 1, on_notify, runner);
	raise(SGI_URGENT);
	vTaskDelay(PATIENCE);
}

static void test_foreign_irq(void)
{
	rtos_irq_attach(33, RTOS_PRIORITY_API, on_leaf, "Ff");
}

static void runner_task(void *argument)
{
	static const struct test_case cases[] = {
		TEST("start", test_start),
		TEST("tick", test_tick),
		TEST("preemption", test_preemption),
		TEST("nesting", test_nesting),
		TEST("wake", test_wake),
		TEST("fpu", test_fpu),
		TEST("printing", test_printing),
		TEST_ON_REQUEST("input", test_input),
		TEST_ON_REQUEST("link", test_link),
		TEST_ON_REQUEST("storm", test_storm),
		TEST_ON_REQUEST("crash", test_crash),
		TEST_ON_REQUEST("overflow", test_overflow),
		TEST_ON_REQUEST("urgent-call", test_urgent_call),
		TEST_ON_REQUEST("foreign-irq", test_foreign_irq),
	};

	(void)argument;
	after_start = timer_get_virtual_ticks();
	run_tests(cases, ARRAY_SIZE(cases));
	vTaskDelete(NULL);
}

int main(void)
{
	/* What the case "overflow" runs into: the heap hands out memory from the bottom. */
	pvPortMalloc(configMINIMAL_STACK_SIZE * sizeof(StackType_t));
	xTaskCreate(runner_task, "runner", 4 * configMINIMAL_STACK_SIZE, NULL, RUNNER, &runner);
	masked_before_start = read_sysreg(ICC_PMR_EL1) == RTOS_PRIORITY_API << portPRIORITY_SHIFT;
	before_start = timer_get_virtual_ticks();
	vTaskStartScheduler();
	return 1;
}
