// SPDX-License-Identifier: BSD-2-Clause
/*
 * A cell answers pings, and has a bit of its driver flipped three times. It restarts the driver
 * twice, and then leaves the card to its partner. Three other cells pass a message round.
 *
 *   role=server|spare   partners. The spare is peer 0 of a link with the first of the three.
 *   role=first          its links go to the second, the third and the spare
 *   role=second|third   their links go to the first, and to each other
 */
#include "board.h"
#include "responder.h"
#include "timeline.h"

#define SERVERS_TTL 64
#define SPARES_TTL  128

#define CALM	 200 /* replies before the first fault, and after the last */
#define BETWEEN	 15
#define WATCHDOG RT_MS(3)

/* The first flip makes the pointer wild. The others have the driver wait for ever. */
static const unsigned int flipped_bits[] = { 40, 10, 10 };

#define ROUND	     RT_MS(2)
#define ROUNDS_SHOWN 200

static u8 *card;
static rt_handle news;

static void mask(bool is_masked)
{
	mmio_write32(card + (is_masked ? NIC_IMC : NIC_IMS), NIC_IRQ_RECEIVED);
}

static void stop_dma(long unused)
{
	(void)unused;
	mmio_write32(card + NIC_RCTL, 0);
	mmio_write32(card + NIC_TCTL, 0);
	mmio_read32(card + NIC_CTRL);
	rt_sleep(RT_US(100)); /* for a frame that is on its way */
}

static rt_handle start_driver(rt_handle client, long ttl)
{
	int bdf = pci_find_device(NIC_VENDOR, NIC_DEVICE, 0);
	unsigned int number = pci_messages()->first_irq;

	if (bdf < 0)
		panic("This cell needs an Intel 82574; give it one with --device\n");
	card = pci_bar_address(bdf, 0);
	map_range(card, NIC_SIZE, MAP_UNCACHED);
	pci_write_config(bdf, PCI_CFG_COMMAND, PCI_CMD_MEM, 2);
	mmio_write32(card + NIC_IMC, ~0U);
	stop_dma(0);
	pci_write_config(bdf, PCI_CFG_COMMAND, PCI_CMD_MEM | PCI_CMD_MASTER, 2);
	if (number)
		pci_msi_set_vector(bdf, number);
	else
		number = pci_read_config(bdf, PCI_CFG_INT_LINE, 1);
	news = rt_queue_create(sizeof(struct responder_news), 16);

	rt_handle irq = rt_must(rt_irq_open(&(struct rt_irq_config){ number, client, mask }));

	mask(false);
	return rt_must(rt_thread_create(&(struct rt_thread_config){
		.name = "responder",
		.vcpu = timeline_name(rt_io_vcpu_create(RT_PERCENT(25)), "driver"),
		.argument = ttl,
		.program = RT_PROGRAM(responder),
		.grants = { .handles = { [RESPONDER_IRQ] = irq, [RESPONDER_NEWS] = news },
			    .devices = { { (unsigned long)card, NIC_SIZE } } },
		.watchdog = WATCHDOG,
		.restart_limit = ARRAY_SIZE(flipped_bits) - 1,
		.stop_dma = stop_dma,
	}));
}

static u64 *await_replies(unsigned int count)
{
	struct responder_news last = { 0 };

	while (count--)
		rt_queue_receive(news, &last, sizeof(last), RT_FOREVER);
	return (u64 *)last.weak_spot;
}

static long serve(long own)
{
	rt_sleep(RT_MS(cmdline_parse_int("settle-ms", 0)));

	rt_handle driver = start_driver(own, SERVERS_TTL);

	await_replies(CALM);
	timeline_start();
	for (unsigned int n = 0; n < ARRAY_SIZE(flipped_bits); n++) {
		u64 *weak_spot = await_replies(BETWEEN);

		/* Until the driver has nothing to do. */
		rt_sleep(RT_US(200));
		*weak_spot ^= 1ULL << flipped_bits[n];
		timeline_mark("a bit flips");
	}
	/* Most of it now, since printing would delay the handover. */
	timeline_stop();
	timeline_print();
	timeline_start();
	rt_thread_join(driver, NULL, RT_FOREVER);
	timeline_stop();
	timeline_print();
	printk("done\n");
	system_off();
}

static long take_over(long own)
{
	rt_handle first = rt_must(rt_channel_open(0, 1, 0));

	while (!recovery_status()->is_active)
		rt_sleep(RT_US(500));
	timeline_mark("the card moves");
	timeline_start();
	start_driver(own, SPARES_TTL);
	await_replies(BETWEEN);
	timeline_stop();
	await_replies(CALM / 2);
	rt_channel_send(first, "", 1, RT_FOREVER);
	await_replies(CALM / 2);
	timeline_print();
	printk("done\n");
	return 0;
}

/* Until the spare says that all is over. It then prints when the last rounds ended. */
static long lead(long unused)
{
	static u64 ends[ROUNDS_SHOWN];
	rt_handle next = rt_must(rt_channel_open(0, 1, 0)),
		  last = rt_must(rt_channel_open(1, 1, 0));
	rt_handle spare = rt_must(rt_channel_open(2, 0, 0));
	u64 round = 0, back;

	while (!rt_channel_is_up(next) || !rt_channel_is_up(last))
		rt_sleep(RT_MS(100));
	for (u64 release = rt_now(); rt_channel_receive(spare, &back, 1, release) < 0; round++) {
		rt_channel_send(next, &round, sizeof(round), RT_FOREVER);
		rt_channel_receive(last, &back, sizeof(back), RT_FOREVER);
		ends[round % ROUNDS_SHOWN] = back == round ? rt_now() : 0;
		release = (rt_now() / ROUND + 1) * ROUND;
	}
	rt_sleep(RT_MS(500));
	for (unsigned int n = 0; n < ROUNDS_SHOWN; n++)
		printk("round: %llu\n", ends[(round + n) % ROUNDS_SHOWN]);
	printk("done\n");
	return unused;
}

static long relay(long is_second)
{
	rt_handle first = rt_must(rt_channel_open(0, 0, 0));
	rt_handle other = rt_must(rt_channel_open(1, is_second, 0));
	u64 round;

	while (rt_channel_receive(is_second ? first : other, &round, sizeof(round), RT_FOREVER) > 0)
		rt_channel_send(is_second ? other : first, &round, sizeof(round), RT_FOREVER);
	return 0;
}

void rt_main(void)
{
	char role[8];
	rt_handle vcpu = rt_vcpu_create(RT_US(500), RT_MS(2), RT_BACKGROUND);

	cmdline_parse_str("role", role, sizeof(role), "");
	pci_init();
	if (!strcmp(role, "server"))
		spawn(role, timeline_name(vcpu, "supervisor"), serve, vcpu);
	else if (!strcmp(role, "spare"))
		spawn(role, timeline_name(vcpu, "supervisor"), take_over, vcpu);
	else if (!strcmp(role, "first"))
		spawn(role, vcpu, lead, 0);
	else
		spawn(role, vcpu, relay, !strcmp(role, "second"));
}
