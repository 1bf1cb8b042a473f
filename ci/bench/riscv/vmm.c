// SPDX-License-Identifier: GPL-2.0-only
/*
 * vmm IMAGE CMDLINE: runs the benchmark inmate under KVM, on one hart, in what looks like a cell.
 * Its timer and its SBI are the kernel's, so only the console's registers come out to here.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <jailhouse/comm-region.h>

#define RAM	       0x80000000UL
#define RAM_SIZE       0x200000
#define CMDLINE_OFFSET 0x1000
#define CMDLINE_SIZE   0x400
#define COMM_REGION    0x100000
#define PLIC	       0x0c000000

#define UART	    0x10000000
#define UART_STATUS (UART + 5)
#define UART_EMPTY  0x60

#define must(call)                           \
	({                                   \
		long result_ = (long)(call); \
		if (result_ == -1)           \
			err(1, "%s", #call); \
		result_;                     \
	})

static void set_register(int hart, unsigned long number, unsigned long value)
{
	struct kvm_one_reg reg = { KVM_REG_RISCV | KVM_REG_SIZE_U64 | KVM_REG_RISCV_CORE | number,
				   (unsigned long)&value };

	must(ioctl(hart, KVM_SET_ONE_REG, &reg));
}

static void describe(int hart, struct jailhouse_comm_region *comm)
{
	unsigned long has_sstc = 0;
	struct kvm_one_reg sstc = { KVM_REG_RISCV | KVM_REG_SIZE_U64 | KVM_REG_RISCV_ISA_EXT |
					    KVM_RISCV_ISA_EXT_SSTC,
				    (unsigned long)&has_sstc };

	/* It fails for an extension that the host lacks. */
	ioctl(hart, KVM_GET_ONE_REG, &sstc);
	*comm = (struct jailhouse_comm_region){
		.signature = COMM_REGION_MAGIC,
		.revision = COMM_REGION_ABI_REVISION,
		.flags = has_sstc ? JAILHOUSE_COMM_FLAG_SSTC : 0,
		.console = { .address = UART,
			     .type = JAILHOUSE_CON_TYPE_8250,
			     .flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_1 },
		.riscv = { .num_harts = 1, .irqchip_base = PLIC, .ticks_per_s = 10000000 },
	};
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: vmm IMAGE CMDLINE");

	const int access = PROT_READ | PROT_WRITE;
	int kvm = must(open("/dev/kvm", O_RDWR)), vm = must(ioctl(kvm, KVM_CREATE_VM, 0));
	int hart = must(ioctl(vm, KVM_CREATE_VCPU, 0));
	struct kvm_run *run = (void *)must(mmap(NULL, sizeof(*run), access, MAP_SHARED, hart, 0));
	char *ram = (void *)must(mmap(NULL, RAM_SIZE, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	struct kvm_userspace_memory_region slot = { 0, 0, RAM, RAM_SIZE, (unsigned long)ram };

	must(read(must(open(argv[1], O_RDONLY)), ram, RAM_SIZE));
	snprintf(ram + CMDLINE_OFFSET, CMDLINE_SIZE, "%s", argv[2]);
	must(ioctl(vm, KVM_SET_USER_MEMORY_REGION, &slot));
	describe(hart, (void *)(ram + COMM_REGION));
	set_register(hart, KVM_REG_RISCV_CORE_REG(regs.pc), RAM);
	set_register(hart, KVM_REG_RISCV_CORE_REG(regs.a2), RAM + COMM_REGION);
	for (;;) {
		must(ioctl(hart, KVM_RUN, 0));
		if (run->exit_reason == KVM_EXIT_SYSTEM_EVENT)
			return 0;
		if (run->exit_reason != KVM_EXIT_MMIO)
			errx(1, "the guest has left for reason %u", run->exit_reason);
		if (!run->mmio.is_write)
			memset(run->mmio.data, run->mmio.phys_addr == UART_STATUS ? UART_EMPTY : 0,
			       8);
		else if (run->mmio.phys_addr == UART && run->mmio.data[0] != '\r')
			putchar(run->mmio.data[0]);
	}
}
