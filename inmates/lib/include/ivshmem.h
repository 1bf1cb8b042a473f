/* SPDX-License-Identifier: BSD-2-Clause */
/* An ivshmem device: its sections, its peers' states and their doorbells. */
#ifndef INMATE_IVSHMEM_H
#define INMATE_IVSHMEM_H

#include <inmate.h>
#include <jailhouse/ivshmem.h>

struct ivshmem {
	u16 bdf;
	u16 protocol;
	unsigned int id;
	unsigned int peers;
	unsigned int irq; /* for irq_enable(); with MSI-X, that of vector 0 */
	void *registers;
	const volatile u32 *states;
	void *common;
	unsigned long common_size;
	void *outputs;
	unsigned long output_size;
};

/*
 * Sets up the cell's device with that index, in the order of their bdf, and has it accept
 * interrupts. Returns false if there is none. The BARs go behind bus 0 of the configuration space
 * (on x86, to 0xff000000), or where ivshmem-bars= on the command line says.
 */
bool ivshmem_open(struct ivshmem *device, unsigned int index);
/* For a caller that needs to know the interrupt before it comes. None does until ivshmem_arm(). */
bool ivshmem_open_unarmed(struct ivshmem *device, unsigned int index);

/* Each interrupt then blocks further ones until ivshmem_arm(), so no peer can flood the cell. */
void ivshmem_set_one_shot(const struct ivshmem *device);

/* A doorbell before this is lost, so look for work afterwards. */
static inline void ivshmem_arm(const struct ivshmem *device)
{
	mmio_write32((u8 *)device->registers + IVSHMEM_REG_INT_CONTROL, 1);
}

/* Only the cell's own may be written. */
static inline void *ivshmem_output(const struct ivshmem *device, unsigned int peer)
{
	return (u8 *)device->outputs + peer * device->output_size;
}

/* The peer sees earlier stores by the time it takes the interrupt. */
static inline void ivshmem_ring(const struct ivshmem *device, unsigned int peer, u16 vector)
{
	mmio_write32((u8 *)device->registers + IVSHMEM_REG_DOORBELL, peer << 16 | vector);
}

/* A change rings all other peers. */
static inline void ivshmem_set_state(const struct ivshmem *device, u32 state)
{
	mmio_write32((u8 *)device->registers + IVSHMEM_REG_STATE, state);
}

#endif
