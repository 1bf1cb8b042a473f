// SPDX-License-Identifier: BSD-2-Clause
#include "kernel.h"

const char *rt_error_text(long error)
{
	switch (-error) {
	case RT_EPERM:
		return "that is not the caller's, or the other cell does not want it";
	case RT_EBADF:
		return "that handle is of no object, or of another kind";
	case RT_ENOMEM:
		return "there are too many objects";
	case RT_EFAULT:
		return "the program has failed, or that memory is not its own";
	case RT_EBUSY:
		return "it is in use";
	case RT_ENODEV:
		return "the cell has no such device";
	case RT_EINVAL:
		return "an argument is out of range";
	case RT_ENOSPC:
		return "the CPU has no room for that VCPU";
	case RT_EPIPE:
		return "the other cell is gone";
	case RT_EDEADLK:
		return "that would wait for ever";
	case RT_ETIME:
		return "the move would take longer than the VCPU can wait";
	case RT_EPROTO:
		return "the other cell makes no sense";
	case RT_EMSGSIZE:
		return "the size does not suit the queue or the channel";
	case RT_ETIMEDOUT:
		return "the deadline has passed";
	default:
		return error < 0 ? "unknown error" : "no error";
	}
}

long rt_must(long result)
{
	if (result < 0)
		panic("rt: the call before %p has failed: %s\n", __builtin_return_address(0),
		      rt_error_text(result));
	return result;
}
