// SPDX-License-Identifier: BSD-2-Clause
/* Answers to the hypervisor's messages. */
#include <inmate.h>

static volatile bool allows_unlock;

void comm_allow_unlock(bool allow)
{
	allows_unlock = allow;
}

static u32 reply_to(u32 message, bool allow_shutdown)
{
	switch (message) {
	case JAILHOUSE_MSG_SHUTDOWN_REQUEST:
		return allow_shutdown ? JAILHOUSE_MSG_REQUEST_APPROVED
				      : JAILHOUSE_MSG_REQUEST_DENIED;
	case JAILHOUSE_MSG_UNLOCK_REQUEST:
		return allows_unlock ? JAILHOUSE_MSG_REQUEST_APPROVED
				     : JAILHOUSE_MSG_REQUEST_DENIED;
	case JAILHOUSE_MSG_RECONFIG_COMPLETED:
		return JAILHOUSE_MSG_RECEIVED;
	default:
		return JAILHOUSE_MSG_UNKNOWN;
	}
}

u32 comm_answer_message(bool allow_shutdown)
{
	u32 message = comm_region->msg_to_cell;

	if (message != JAILHOUSE_MSG_NONE)
		jailhouse_send_reply_from_cell(comm_region, reply_to(message, allow_shutdown));
	return message;
}
