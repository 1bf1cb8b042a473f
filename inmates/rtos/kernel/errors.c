// SPDX-License-Identifier: BSD-2-Clause
/* Programs are linked with this too. */
#include <rt.h>

const char *rt_error_text(long error)
{
	switch (-error) {
	case RT_EPERM:
		return "the caller has not locked that mutex";
	case RT_EACCES:
		return "the other cell does not admit that program";
	case RT_EBADF:
		return "that handle is of no object, of another kind, or not among the grants";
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
