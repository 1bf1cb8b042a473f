/* SPDX-License-Identifier: GPL-2.0-only */
/* In .data: OpenSBI pads what is read-only to a power of two, and all of it must fit into 2 MiB. */
	.data
	.globl	cellblock_image, cellblock_image_end
cellblock_image:
	.incbin	MONITOR_IMAGE
cellblock_image_end:
