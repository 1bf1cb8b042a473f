/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel includes this header. The inmate library has all that it takes from it. */
#include <inmate.h>
