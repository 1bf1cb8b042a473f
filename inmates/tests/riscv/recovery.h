/* SPDX-License-Identifier: BSD-2-Clause */
/* For recovery.c. Its device is the RTC. */
#include <inmate.h>

#define MARK_REGISTER "s7"
#define RELAX	      "nop"
#define STORE	      "sd %0, (%1)"

#define ALARM_IRQ      11
#define RTC	       ((u8 *)0x101000)
#define RTC_TIME       0x00
#define RTC_ALARM_LOW  0x08
#define RTC_ALARM_HIGH 0x0c
#define RTC_ENABLE     0x10
#define RTC_CLEAR      0x1c

static void map_device(void)
{
}

static void touch_device(void)
{
	mmio_read32(RTC + RTC_TIME);
}

/* For a time that is past. */
static void start_alarm(void)
{
	irq_enable(ALARM_IRQ);
	mmio_write32(RTC + RTC_ENABLE, 1);
	mmio_write32(RTC + RTC_ALARM_HIGH, 0);
	mmio_write32(RTC + RTC_ALARM_LOW, 0);
}

static void end_alarm(void)
{
	mmio_write32(RTC + RTC_CLEAR, 1);
}

static void listen_to_takeover(unsigned int irq)
{
	irq_enable(irq);
}

static void start_ticks(u64 first)
{
	timer_start_at(first);
	irq_enable(TIMER_IRQ);
}
