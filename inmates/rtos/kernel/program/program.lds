/* SPDX-License-Identifier: BSD-2-Clause */
/* See struct rt_program. The stack comes first, so that an overrun faults. */
ENTRY(rt_program_entry)

PHDRS {
	text PT_LOAD FLAGS(5);
	data PT_LOAD FLAGS(6);
}

base = 0xffffffffc0000000;

SECTIONS {
	. = base + ALIGN(stack_size, 4096);
	.text : {
		code = .;
		QUAD(0x31676f7270207472)
		QUAD(ABSOLUTE(rt_program_entry) - base)
		QUAD(ABSOLUTE(code) - base)
		QUAD(ABSOLUTE(data) - base)
		QUAD(ABSOLUTE(image_end) - base)
		QUAD(ABSOLUTE(end) - base)
		*(.text*)
	} :text
	.rodata : { *(.rodata*) *(.srodata*) }
	.data : ALIGN(4096) {
		data = .;
		*(.data*) *(.sdata*) *(.got*)
		. = ALIGN(8);
		QUAD(0)
		image_end = .;
	} :data
	.bss (NOLOAD) : {
		*(.bss*) *(.sbss*) *(COMMON)
		. = ALIGN(4096);
		end = .;
	}
	/DISCARD/ : { *(.note*) *(.eh_frame*) *(.comment) }
}
