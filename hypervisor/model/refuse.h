/* SPDX-License-Identifier: GPL-2.0-only */
/* Filling in a diagnostic. */
#ifndef MODEL_REFUSE_H
#define MODEL_REFUSE_H

#include <jailhouse/diag.h>

/*
 * Is false, so that a check can end in
 *	return REFUSE(why, CPU_TAKEN, .other_cell = owner, .values = { cpu });
 */
#define REFUSE(why, name, ...) \
	refuse(why, &(const struct jailhouse_diag){ .code = JAILHOUSE_DIAG_##name, __VA_ARGS__ })

static inline bool refuse(struct jailhouse_diag *why, const struct jailhouse_diag *reason)
{
	*why = *reason;
	return false;
}

/* Linux's numbers, on every architecture. */
enum {
	ERR_EPERM = 1,
	ERR_ENOENT = 2,
	ERR_EINTR = 4,
	ERR_EIO = 5,
	ERR_E2BIG = 7,
	ERR_EAGAIN = 11,
	ERR_ENOMEM = 12,
	ERR_EFAULT = 14,
	ERR_EBUSY = 16,
	ERR_EEXIST = 17,
	ERR_ENODEV = 19,
	ERR_EINVAL = 22,
	ERR_ERANGE = 34,
	ERR_ENOSYS = 38,
};

/* The negative errno that goes with a diagnostic. */
static inline long diag_error(const struct jailhouse_diag *why)
{
	static const u8 errors[] = {
#define JAILHOUSE_DIAG(number, name, error, message, fix) [number] = ERR_##error,
#include <jailhouse/diag-codes.h>
#undef JAILHOUSE_DIAG
	};

	return -(long)errors[why->code];
}

#endif
