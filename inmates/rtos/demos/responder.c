// SPDX-License-Identifier: BSD-2-Clause
#include "responder.h"

#define RING	    16
#define BUFFER_SIZE 2048

#define RING_LOW    0x00
#define RING_HIGH   0x04
#define RING_LENGTH 0x08
#define RING_HEAD   0x10
#define RING_TAIL   0x18

#define CTRL_LINK_UP  0x40
#define RAH_VALID     0x80000000
#define RCTL_SETTINGS 0x04008002 /* on, with broadcasts and without checksums */
#define TCTL_SETTINGS 0x0003f0fa /* on, and pads short frames */
#define SEND_WHOLE    0x0b	 /* adds the checksum, and reports when it is done */

#define TYPE_IP	 0x0800
#define TYPE_ARP 0x0806
#define ICMP	 1
#define ECHO	 8
#define ARP_ASK	 1
#define ARP_TELL 2

/* The legacy format, for both directions. */
struct descriptor {
	u64 address;
	u16 length;
	u8 unused, command, is_done : 1, more[3];
};

struct station {
	u8 mac[6], ip[4];
};

struct frame {
	u8 to[6], from[6], type[2];
	union {
		struct {
			u8 formats[7], operation;
			struct station sender, target;
		} arp;
		struct {
			u8 version, service, length[2], fragment[4], ttl, protocol, sum[2];
			u8 from[4], to[4], kind, code, icmp_sum[2];
		} ip;
	};
};

#define ETHERNET_HEADER 14
#define IP_HEADER	20

static const struct station self = { { 2, 0, 0, 0, 0, 2 }, { 10, 8, 0, 2 } };

/* Each ring has a page to itself. */
static volatile struct descriptor received[PAGE_SIZE / 16] __attribute__((aligned(PAGE_SIZE)));
static volatile struct descriptor sent[PAGE_SIZE / 16] __attribute__((aligned(PAGE_SIZE)));
static u8 buffers[RING + 1][BUFFER_SIZE], *const outgoing = buffers[RING];
static volatile struct descriptor *volatile last_sent;
static unsigned int next_received, next_sent;

/* The library's barriers order accesses only among CPUs. */
static void device_barrier(void)
{
#ifdef __aarch64__
	__asm__ volatile("dmb osh" : : : "memory");
#else
	synchronization_barrier();
#endif
}

static void set(unsigned int offset, u32 value)
{
	device_barrier();
	mmio_write32((u8 *)RT_DEVICE(0) + offset, value);
}

static u32 get(unsigned int offset)
{
	return mmio_read32((u8 *)RT_DEVICE(0) + offset);
}

static void set_ring(unsigned int registers, volatile struct descriptor *ring, u32 tail)
{
	u64 address = rt_dma_address((void *)ring);

	set(registers + RING_LOW, address);
	set(registers + RING_HIGH, address >> 32);
	set(registers + RING_LENGTH, RING * sizeof(*ring));
	set(registers + RING_HEAD, 0);
	set(registers + RING_TAIL, tail);
}

/* It does not reset the card, so that the link stays up. */
static void start_card(void)
{
	u32 mac[2] = { 0 };

	memcpy(mac, self.mac, sizeof(self.mac));
	for (unsigned int n = 0; n < RING; n++)
		received[n].address = rt_dma_address(buffers[n]);
	set_ring(NIC_RX, received, RING - 1);
	set_ring(NIC_TX, sent, 0);
	sent[RING - 1].is_done = true;
	last_sent = &sent[RING - 1];
	set(NIC_RAL, mac[0]);
	set(NIC_RAH, mac[1] | RAH_VALID);
	set(NIC_RFCTL, 0);
	set(NIC_ITR, 0);
	set(NIC_CTRL, get(NIC_CTRL) | CTRL_LINK_UP);
	set(NIC_TCTL, TCTL_SETTINGS);
	set(NIC_RCTL, RCTL_SETTINGS);
}

static void send(const struct frame *frame, size_t size)
{
	while (!last_sent->is_done)
		cpu_relax();
	device_barrier();
	memcpy(outgoing, frame, size);
	last_sent = &sent[next_sent];
	*last_sent = (struct descriptor){ .address = rt_dma_address(outgoing),
					  .length = size,
					  .command = SEND_WHOLE };
	next_sent = (next_sent + 1) % RING;
	set(NIC_TX + RING_TAIL, next_sent);
}

static size_t number(const u8 *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static void put_checksum(u8 *field, const u8 *bytes, size_t size)
{
	u32 sum = field[0] = field[1] = 0;

	for (size_t n = 0; n < size; n++)
		sum += bytes[n] << (n % 2 ? 0 : 8);
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	field[0] = ~sum >> 8;
	field[1] = ~sum;
}

static bool is_ping(const struct frame *frame, size_t size)
{
	size_t length = number(frame->ip.length);

	return number(frame->type) == TYPE_IP && frame->ip.version == 0x45 &&
	       frame->ip.protocol == ICMP && frame->ip.kind == ECHO && length >= IP_HEADER + 8 &&
	       ETHERNET_HEADER + length <= size && !memcmp(frame->ip.to, self.ip, sizeof(self.ip));
}

static void answer(struct frame *frame, size_t size, u8 ttl)
{
	if (size < sizeof(*frame) || size > BUFFER_SIZE)
		return;
	memcpy(frame->to, frame->from, sizeof(frame->to));
	memcpy(frame->from, self.mac, sizeof(frame->from));
	if (number(frame->type) == TYPE_ARP && frame->arp.operation == ARP_ASK &&
	    !memcmp(frame->arp.target.ip, self.ip, sizeof(self.ip))) {
		frame->arp.operation = ARP_TELL;
		frame->arp.target = frame->arp.sender;
		frame->arp.sender = self;
		send(frame, size);
	} else if (is_ping(frame, size)) {
		struct responder_news news = { rt_dma_address((void *)&last_sent) };

		memcpy(frame->ip.to, frame->ip.from, sizeof(self.ip));
		memcpy(frame->ip.from, self.ip, sizeof(self.ip));
		frame->ip.ttl = ttl;
		frame->ip.kind = 0;
		put_checksum(frame->ip.sum, &frame->ip.version, IP_HEADER);
		put_checksum(frame->ip.icmp_sum, &frame->ip.kind,
			     number(frame->ip.length) - IP_HEADER);
		send(frame, size);
		rt_queue_send(RESPONDER_NEWS, &news, sizeof(news), 0);
	}
}

long rt_program_main(long first_ttl, unsigned int restarts)
{
	start_card();
	for (;;) {
		rt_feed();
		rt_irq_wait(RESPONDER_IRQ, rt_now() + RT_MS(2));
		set(NIC_ICR, ~0U);
		get(NIC_ICR);
		rt_feed();
		for (volatile struct descriptor *in; (in = &received[next_received])->is_done;) {
			device_barrier();
			answer((void *)buffers[next_received], in->length, first_ttl + restarts);
			in->is_done = false;
			set(NIC_RX + RING_TAIL, next_received);
			next_received = (next_received + 1) % RING;
		}
	}
}
