/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Hot standby. Each output of a replicated task has a number. The primary tells the standby which
 * it has sent, the standby keeps those that it is ahead by, and the receiver drops what it has had.
 */
#ifndef RT_REPLICA_H
#define RT_REPLICA_H

#include "channel.h"

#define MAX_HELD 16

struct numbered {
	u64 number;
	u8 bytes[RT_MAX_REPLICATED];
};

#endif
