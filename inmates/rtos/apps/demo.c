// SPDX-License-Identifier: BSD-2-Clause
/*
 * A controller holds a simulated motor at the speed that is asked for. "speed RPM" and "status"
 * come as messages from Linux, or from the console if uart-irq= names its interrupt.
 */
#include <rtos.h>

#define PERIOD_MS 10
#define MAX_RPM	  10000
#define TEXT_SIZE 80

/* For each period: how far the motor follows its drive, and the controller's gains. */
#define RESPONSE     0.1
#define PROPORTIONAL 1.5
#define INTEGRAL     0.15

enum {
	CONSOLE_PRIORITY = 1,
	LINK_PRIORITY,
	CONTROL_PRIORITY,
};

static struct rtos_link link;
static volatile int target_rpm, actual_rpm;

static void control_task(void *argument)
{
	TickType_t last = xTaskGetTickCount();
	double speed = 0, error_sum = 0;

	(void)argument;
	for (;;) {
		double error = target_rpm - speed;

		error_sum += error;
		speed += RESPONSE * (PROPORTIONAL * error + INTEGRAL * error_sum - speed);
		actual_rpm = speed + 0.5;
		xTaskDelayUntil(&last, pdMS_TO_TICKS(PERIOD_MS));
	}
}

/* Returns -1 unless the text is a number up to MAX_RPM. */
static int parse_rpm(const char *text)
{
	int rpm = 0;

	do {
		if (*text < '0' || *text > '9')
			return -1;
		rpm = rpm * 10 + *text - '0';
	} while (*++text && rpm <= MAX_RPM);
	return rpm <= MAX_RPM ? rpm : -1;
}

/* Replaces the command with its answer. */
static void obey(char text[TEXT_SIZE])
{
	static const char speed[] = "speed ";
	int rpm = strncmp(text, speed, strlen(speed)) ? -1 : parse_rpm(text + strlen(speed));

	if (rpm >= 0) {
		target_rpm = rpm;
		snprintf(text, TEXT_SIZE, "ok");
	} else if (!strcmp(text, "status")) {
		snprintf(text, TEXT_SIZE, "%d of %d rpm at tick %lu", actual_rpm, target_rpm,
			 xTaskGetTickCount());
	} else {
		snprintf(text, TEXT_SIZE, "say \"status\", or \"speed\" and 0 to %d", MAX_RPM);
	}
}

static void link_task(void *argument)
{
	char text[TEXT_SIZE];

	(void)argument;
	for (;;) {
		long size = rtos_link_receive(&link, text, sizeof(text), portMAX_DELAY);

		text[size < TEXT_SIZE ? size : 0] = '\0';
		obey(text);
		rtos_link_send(&link, text, strlen(text), portMAX_DELAY);
	}
}

static void read_line(char text[TEXT_SIZE])
{
	unsigned int length = 0;
	int c;

	while ((c = rtos_getchar(portMAX_DELAY)) != '\r' && c != '\n') {
		if ((c == '\b' || c == '\x7f') && length) {
			length--;
			rtos_printf("\b \b");
		} else if (c >= ' ' && c <= '~' && length < TEXT_SIZE - 1) {
			text[length++] = c;
			rtos_printf("%c", c);
		}
	}
	text[length] = '\0';
}

static void console_task(void *argument)
{
	char text[TEXT_SIZE];

	(void)argument;
	for (;;) {
		rtos_printf("motor> ");
		read_line(text);
		obey(text);
		rtos_printf("\n%s\n", text);
	}
}

int main(void)
{
	unsigned int uart_irq = cmdline_parse_int("uart-irq", 0);

	rtos_printf("FreeRTOS %s, %d ticks a second\n", tskKERNEL_VERSION_NUMBER,
		    configTICK_RATE_HZ);
	if (!rtos_link_open(&link, 0, cmdline_parse_int("peer", 0)))
		return 1;
	xTaskCreate(control_task, "control", configMINIMAL_STACK_SIZE, NULL, CONTROL_PRIORITY,
		    NULL);
	xTaskCreate(link_task, "link", configMINIMAL_STACK_SIZE, NULL, LINK_PRIORITY, NULL);
	if (uart_irq) {
		rtos_console_listen(uart_irq);
		xTaskCreate(console_task, "console", configMINIMAL_STACK_SIZE, NULL,
			    CONSOLE_PRIORITY, NULL);
	}
	vTaskStartScheduler();
	return 1;
}
