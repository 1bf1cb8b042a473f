// SPDX-License-Identifier: GPL-2.0-only
/*
 * vmm IMAGE CMDLINE: runs the benchmark inmate for the bare board under KVM, on one hart. Its timer
 * and its SBI are the kernel's, so only the console's registers come out to here.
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

#define RAM	       0x80000000UL
#define RAM_SIZE       0x200000
#define CMDLINE_OFFSET 0x1000
#define CMDLINE_SIZE   0x400

#define UART	    0x10000000
#define UART_STATUS (UART + 5)
#define UART_EMPTY  0x60

#define must(call)                            \
	({                                    \
		long result_ = (long)(call);  \
		if (result_ == -1)            \
			err(1, "%s", #call);  \
		result_;                      \
	})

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
	unsigned long entry = RAM;
	struct kvm_one_reg pc = { KVM_REG_RISCV | KVM_REG_SIZE_U64 | KVM_REG_RISCV_CORE |
					  KVM_REG_RISCV_CORE_REG(regs.pc),
				  (unsigned long)&entry };

	must(read(must(open(argv[1], O_RDONLY)), ram, RAM_SIZE));
	snprintf(ram + CMDLINE_OFFSET, CMDLINE_SIZE, "%s", argv[2]);
	must(ioctl(vm, KVM_SET_USER_MEMORY_REGION, &slot));
	must(ioctl(hart, KVM_SET_ONE_REG, &pc));
	for (;;) {
		must(ioctl(hart, KVM_RUN, 0));
		if (run->exit_reason == KVM_EXIT_SYSTEM_EVENT)
			return 0;
		if (run->exit_reason != KVM_EXIT_MMIO)
			errx(1, "the guest has left for reason %u", run->exit_reason);
		if (!run->mmio.is_write)
			memset(run->mmio.data, run->mmio.phys_addr == UART_STATUS ? UART_EMPTY : 0, 8);
		else if (run->mmio.phys_addr == UART && run->mmio.data[0] != '\r')
			putchar(run->mmio.data[0]);
	}
}
