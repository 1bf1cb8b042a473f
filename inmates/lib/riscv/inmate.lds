/* SPDX-License-Identifier: BSD-2-Clause */
ENTRY(inmate_entry)

PHDRS {
	text PT_LOAD FLAGS(5);
	data PT_LOAD FLAGS(6);
}

SECTIONS {
	. = 0;
	.boot : {
		image_start = .;
		KEEP(*(.boot))
	} :text

	/* Zeros in the image, so that loading it ends the previous command line. */
	.cmdline 0x1000 : {
		cmdline = .;
		KEEP(*(.cmdline))
		BYTE(0)
		. = MAX(., cmdline + 1024);
	}

	.text : { *(SORT_BY_ALIGNMENT(.text*)) }
	.rodata : { *(.rodata*) *(.srodata*) }
	.rela.dyn : ALIGN(8) {
		relocations = .;
		*(.rela*)
		relocations_end = .;
	}
	.data : ALIGN(16) { *(.data*) *(.sdata*) *(.got*) } :data

	.bss (NOLOAD) : ALIGN(16) {
		bss_start = .;
		*(SORT_BY_ALIGNMENT(.bss*))
		*(.sbss*)
		*(COMMON)
		. = ALIGN(4096);
		bss_end = .;
		KEEP(*(.stack))
		stack_top = .;
	} :data

	/DISCARD/ : { *(.note*) *(.eh_frame*) *(.comment) *(.dyn*) *(.hash) *(.gnu.hash) }
}
