// SPDX-License-Identifier: GPL-2.0-only
/*
 * A hart's interrupt files. Its guest has the first guest file, and finds that at the address of
 * the file of HS-mode. What still arrives there, the vector passes on.
 */
#include "irq.h"

#define EIDELIVERY  0x70
#define EITHRESHOLD 0x72
#define EIP	    0x80
#define EIE	    0xc0

/* Linux has it for IPIs, so no device sends it. */
#define MARKER_ID 1

#define PATIENCE_MS 100

/* Their numbers count in halves. */
#define for_each_word(word) for (u32 word = 0; word <= boot_info.riscv.num_ids / 32; word += 2)

#define SELECTED(select, access)        \
	({                              \
		csr_write(select, reg); \
		access;                 \
	})

static u64 own_read(u32 reg)
{
	return SELECTED(SISELECT, csr_read(SIREG));
}

static void own_write(u32 reg, u64 value)
{
	SELECTED(SISELECT, csr_write(SIREG, value));
}

static u64 guest_read(u32 reg)
{
	return SELECTED(VSISELECT, csr_read(VSIREG));
}

static void guest_write(u32 reg, u64 value)
{
	SELECTED(VSISELECT, csr_write(VSIREG, value));
}

/* Until all that the APLIC has sent to this hart has arrived. */
static void await_messages(const struct cpu *self)
{
	deadline_t deadline = deadline_in_ms(PATIENCE_MS);
	u64 before = own_read(EIP) & BIT(MARKER_ID);

	csr_clear(SIREG, BIT(MARKER_ID));
	aplic_send(self, MARKER_ID);
	while (!(csr_read(SIREG) & BIT(MARKER_ID)) && !deadline_passed(deadline))
		arch_relax();
	csr_clear(SIREG, BIT(MARKER_ID) & ~before);
}

/* The driver has emptied the guest file. The APLIC or an IOMMU may have sent there since. */
void imsic_join(UNUSED struct cpu *self)
{
	for_each_word(word)
	{
		guest_write(EIE + word, own_read(EIE + word));
		own_write(EIE + word, ~0ULL);
	}
	guest_write(EITHRESHOLD, own_read(EITHRESHOLD));
	guest_write(EIDELIVERY, own_read(EIDELIVERY));
	own_write(EITHRESHOLD, 0);
	own_write(EIDELIVERY, true);
}

static void clear_guest_file(void)
{
	guest_write(EIDELIVERY, false);
	guest_write(EITHRESHOLD, 0);
	for_each_word(word)
	{
		guest_write(EIE + word, 0);
		guest_write(EIP + word, 0);
	}
}

void imsic_leave(struct cpu *self)
{
	await_messages(self);
	for_each_word(word)
	{
		own_write(EIE + word, guest_read(EIE + word));
		csr_write(SISELECT, EIP + word);
		csr_set(SIREG, guest_read(EIP + word));
	}
	own_write(EITHRESHOLD, guest_read(EITHRESHOLD));
	own_write(EIDELIVERY, guest_read(EIDELIVERY));
	clear_guest_file();
}

void imsic_reset(struct cpu *self)
{
	await_messages(self);
	for_each_word(word) own_write(EIP + word, 0);
	clear_guest_file();
}

const struct cpu *imsic_hart_at(const struct cell *cell, u64 address)
{
	for_each_cpu(cpu, cell)
		if (has_aia() && address == boot_info.riscv.files[cpu->id])
			return cpu;
	return NULL;
}

/* A message to any but a spare hart that the cell has now goes nowhere, as to a hart that is off.
 */
int imsic_access(struct cpu *self, struct mmio *access, UNUSED u64 offset)
{
	const struct cpu *cpu = imsic_hart_at(self->cell, access->address.raw);

	if (cpu && access->is_write) {
		fence(w, o);
		io_write32(cpu->arch.guest_file, access->value);
	}
	return MMIO_DONE;
}
