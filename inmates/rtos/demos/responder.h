/* SPDX-License-Identifier: BSD-2-Clause */
/* A program that drives an Intel 82574, and answers pings. Its argument is its replies' first TTL.
 */
#ifndef RT_RESPONDER_H
#define RT_RESPONDER_H

#include <rt.h>

#define NIC_VENDOR 0x8086
#define NIC_DEVICE 0x10d3
#define NIC_SIZE   0x20000

#define NIC_CTRL  0x0000
#define NIC_ICR	  0x00c0
#define NIC_ITR	  0x00c4
#define NIC_IMS	  0x00d0
#define NIC_IMC	  0x00d8
#define NIC_RCTL  0x0100
#define NIC_TCTL  0x0400
#define NIC_RX	  0x2800
#define NIC_TX	  0x3800
#define NIC_RFCTL 0x5008
#define NIC_RAL	  0x5400
#define NIC_RAH	  0x5404

#define NIC_IRQ_RECEIVED 0x80

enum responder_grant {
	RESPONDER_IRQ,
	RESPONDER_NEWS /* a queue, which gets a struct responder_news for each reply */
};

struct responder_news {
	u64 weak_spot; /* where its pointer to the last frame sent is, for the demo to corrupt */
};

#endif
