/* SPDX-License-Identifier: GPL-2.0-only */
#include "layout.h"

ENTRY(entry)

PHDRS {
	text PT_LOAD FLAGS(5);
	data PT_LOAD FLAGS(6);
}

SECTIONS {
	. = FIRMWARE_BASE;
	image_start = .;
	.text : {
		KEEP(*(.entry))
#ifdef ENTRY_CODE_LIMIT
		ASSERT(. <= ENTRY_CODE_LIMIT, "the entry code must fit into the identity-mapped page");
#endif
		KEEP(*(.vectors))
		*(.text .text.*)
	} :text

	. = ALIGN(4096);
	text_end = .;
	.rela.dyn : {
		relocations = .;
		*(.rela*)
		relocations_end = .;
	}
	.rodata : { *(.rodata .rodata.* .got .got.plt) }

	. = ALIGN(4096);
	rodata_end = .;
	.data : { *(.data .data.*) } :data
	.bss : { *(.bss .bss.*) }

	. = ALIGN(64);
	boot_info = .;

	file_size = SIZEOF(.data) ? ADDR(.data) + SIZEOF(.data) - FIRMWARE_BASE
				  : ADDR(.rodata) + SIZEOF(.rodata) - FIRMWARE_BASE;
	file_end = image_start + file_size;
	log_offset = ABSOLUTE(shared_log - image_start);
	boot_offset = ABSOLUTE(boot_info - image_start);

	/DISCARD/ : { *(.note .note.* .comment .eh_frame .dyn* .hash .gnu.hash) }
}
