/* SPDX-License-Identifier: BSD-2-Clause */
/* What a demo prints for its plot. */
#ifndef RT_TIMELINE_H
#define RT_TIMELINE_H

#include <rt-kernel.h>

/* Returns the VCPU. Only those that have a name are shown. */
rt_handle timeline_name(rt_handle vcpu, const char *name);
void timeline_start(void);
void timeline_stop(void);
void timeline_mark(const char *what);

/* Lines of "span: FROM TO KIND NAME" and "mark: TIME WHAT". */
void timeline_print(void);

#endif
