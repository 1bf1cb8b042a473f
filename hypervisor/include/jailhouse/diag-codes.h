/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Every refusal: JAILHOUSE_DIAG(number, name, errno, message, fix).
 *
 * The firmware, the driver, the command and the manual all read this table. Numbers are ABI: add
 * to a block, never reuse one. In the texts, {item} and {cell} stand for the item and other_name
 * of struct jailhouse_diag, and {0} to {3} for its values: in decimal, in hexadecimal as {0:#x},
 * as the name of an architecture as {0:arch}, as the text of an errno as {0:errno}, or as a PCI
 * device, from its domain << 16 | bdf, as {0:pci}.
 */
/* clang-format off */

/* The form of a descriptor */
JAILHOUSE_DIAG(1, TRUNCATED, EINVAL,
	"the descriptor is truncated: it has {0} bytes and needs {1}",
	"copy or build it again, and check its num_* fields")
JAILHOUSE_DIAG(2, OVERSIZED, E2BIG,
	"the descriptor is too large: {0} bytes, and the limit is {1}",
	"check that it is a .cell file, and its num_* fields")
JAILHOUSE_DIAG(3, SIGNATURE, EINVAL,
	"not a descriptor: the signature is neither JHSYS nor JHCLL",
	"pass a compiled .cell file")
JAILHOUSE_DIAG(4, IS_SYSTEM, EINVAL,
	"the signature is that of a system config, not of a cell",
	"pass this file to \"jailhouse enable\"")
JAILHOUSE_DIAG(5, IS_CELL, EINVAL,
	"the signature is that of a cell, not of a system config",
	"pass this file to \"jailhouse cell create\"")
JAILHOUSE_DIAG(6, REVISION, EINVAL,
	"the descriptor has revision {0}, and the hypervisor reads revision {1}",
	"build it again with this version's headers")
JAILHOUSE_DIAG(7, ARCHITECTURE, EINVAL,
	"the descriptor's architecture is {0:arch}, and the hypervisor's is {1:arch}",
	"use a config for this machine, and check that it sets .architecture")
JAILHOUSE_DIAG(8, NAME_EMPTY, EINVAL,
	"the cell has no name",
	"set .name")
JAILHOUSE_DIAG(9, CELL_FLAGS, EINVAL,
	"the cell's flags include {0:#x}, which this hypervisor does not support",
	"remove that from .flags")
JAILHOUSE_DIAG(10, RECORD_TRUNCATED, EINVAL,
	"records[{item}] needs {1} bytes, and the list has {0} left",
	"correct the record's length or the list's")
JAILHOUSE_DIAG(11, RECORD_UNKNOWN, EINVAL,
	"records[{item}] has type {0}, which this hypervisor does not know and may not ignore",
	"remove the record, or use a newer hypervisor")
JAILHOUSE_DIAG(12, CPU_SET_SIZE, EINVAL,
	"cpu_set_size is {0} bytes, and the limit is {1}",
	"set it to sizeof(config.cpus)")
JAILHOUSE_DIAG(13, CPU_NONE, EINVAL,
	"the cell has no CPU",
	"set a bit in .cpus")
JAILHOUSE_DIAG(14, MEM_WRAPS, EINVAL,
	"mem_regions[{item}] at {0:#x} with size {1:#x} wraps around the address space",
	"correct its start or size")
JAILHOUSE_DIAG(15, MEM_RANGE, EINVAL,
	"mem_regions[{item}] {0:#x}-{1:#x} lies beyond this machine's {2}-bit addresses",
	"correct its start or size")
JAILHOUSE_DIAG(16, MEM_UNALIGNED, EINVAL,
	"mem_regions[{item}] is not page-aligned: phys_start {0:#x}, virt_start {1:#x}, size {2:#x}",
	"use multiples of 0x1000; only device registers can be a sub-page region")
JAILHOUSE_DIAG(17, MEM_FLAGS, EINVAL,
	"the flags of mem_regions[{item}] include {0:#x}, which this hypervisor does not support",
	"remove that from .flags")
JAILHOUSE_DIAG(18, COMM_REGION, EINVAL,
	"mem_regions[{item}] is a comm region at {0:#x} with size {1:#x}",
	"make it one aligned page of 0x1000 bytes")
JAILHOUSE_DIAG(19, IRQ_PIN_BASE, EINVAL,
	"irqchips[{item}] has pin_base {0}",
	"use a multiple of 32, up to {1}")
JAILHOUSE_DIAG(20, PCI_DEVICE, EINVAL,
	"pci_devices[{item}] (bdf {0:#x}) is neither an endpoint nor an ivshmem device",
	"remove it: bridges stay with the root cell")
JAILHOUSE_DIAG(21, CPU_LIMIT, EINVAL,
	"CPU {0} does not exist: the hypervisor handles {1} CPUs",
	"clear its bit in .cpus")
JAILHOUSE_DIAG(22, IVSHMEM_ID, EINVAL,
	"pci_devices[{item}] has shmem_dev_id {0}", "use one below {1}")
JAILHOUSE_DIAG(23, IVSHMEM_VECTORS, EINVAL,
	"pci_devices[{item}] has {0} MSI-X vectors", "use at most {1}")
JAILHOUSE_DIAG(24, IVSHMEM_REGIONS, EINVAL,
	"pci_devices[{item}] needs mem_regions[{0}] to [{1}], and there are {2} regions",
	"list a state table, a common section and one output section per peer from shmem_regions_start")
JAILHOUSE_DIAG(25, IVSHMEM_STATE_TABLE, EINVAL,
	"mem_regions[{0}], the state table of pci_devices[{item}], is not whole pages of RAM",
	"correct that region, or shmem_regions_start")
JAILHOUSE_DIAG(26, IVSHMEM_TWICE, EINVAL,
	"pci_devices[{item}] is the cell's second device with bdf {0:#x}", "give each link its own bdf")
JAILHOUSE_DIAG(27, IVSHMEM_TOO_MANY, E2BIG,
	"the cell has more than {0} ivshmem devices", "let several peers share a link")
JAILHOUSE_DIAG(28, NO_IVSHMEM, EINVAL,
	"the cell has an ivshmem device, and this firmware was built with CONFIG_NO_IVSHMEM",
	"remove the one or the other")
JAILHOUSE_DIAG(29, UART_RECORD, EINVAL,
	"records[{item}] is a second UART, or has {0} bytes and not {1}", "use one JAILHOUSE_UART()")
JAILHOUSE_DIAG(30, UART_ADDRESS, EINVAL,
	"the emulated UART's address {0:#x} is unaligned, or beyond this machine's {1}-bit addresses",
	"use a multiple of 0x1000")
JAILHOUSE_DIAG(31, UART_IRQ, EINVAL,
	"the emulated UART has interrupt {0}, which the cell's irqchips do not grant",
	"choose an interrupt that no device uses, and set its bit in .pin_bitmap")
JAILHOUSE_DIAG(32, UART_ON_REGION, EINVAL,
	"mem_regions[{item}] covers the emulated UART at {0:#x}", "move one of them")
JAILHOUSE_DIAG(33, UART_ON_DEVICE, EINVAL,
	"the emulated UART at {0:#x} lies in the interrupt controller or the PCI configuration space", "move it")
JAILHOUSE_DIAG(34, NO_EMULATED_UART, EINVAL,
	"the cell has an emulated UART, and this firmware was built with CONFIG_NO_EMULATED_UART",
	"remove the one or the other")
JAILHOUSE_DIAG(35, SMC_RECORD, EINVAL,
	"records[{item}] allows SMCs, and has {0} bytes and not {1}", "use JAILHOUSE_SMC_ALLOW()")
JAILHOUSE_DIAG(36, SMC_RANGE, EINVAL,
	"records[{item}] allows the SMCs {0:#x}-{1:#x}, which are not all SiP calls, or all calls to a trusted application or OS",
	"use a rising range such as 0xc2000000-0xc200ffff or 0x32000000-0x3200ffff; PSCI is never passed on")
JAILHOUSE_DIAG(37, NO_AARCH32, EINVAL,
	"the cell is for AArch32, and not all of this machine's CPUs can run that at EL1, or this firmware was built with CONFIG_NO_AARCH32",
	"build its software for 64 bits, with the machine's .architecture, such as JAILHOUSE_ARM64, and without JAILHOUSE_CELL_AARCH32")

/* Ownership */
JAILHOUSE_DIAG(40, NAME_TAKEN, EEXIST,
	"a cell named \"{cell}\" already exists",
	"destroy it, or choose another name")
JAILHOUSE_DIAG(41, ID_TAKEN, EEXIST,
	"ID {0} belongs to cell \"{cell}\"",
	"choose another ID")
JAILHOUSE_DIAG(42, TOO_MANY_CELLS, E2BIG,
	"cell ID {0} is beyond the limit of {1} cells",
	"destroy a cell first")
JAILHOUSE_DIAG(43, CPU_ABSENT, EBUSY,
	"CPU {0} does not exist in the system config, whose highest CPU is {1}",
	"choose one of the root cell's CPUs")
JAILHOUSE_DIAG(44, CPU_TAKEN, EBUSY,
	"CPU {0} belongs to cell \"{cell}\"",
	"destroy that cell, or choose another CPU")
JAILHOUSE_DIAG(45, CPU_LAST, EBUSY,
	"CPU {0} is the last CPU of root cell \"{cell}\"",
	"leave Linux at least one")
JAILHOUSE_DIAG(46, CPU_CALLER, EBUSY,
	"CPU {0} is running this request",
	"take it offline first")
JAILHOUSE_DIAG(47, MEM_TAKEN, EBUSY,
	"mem_regions[{item}] {0:#x}-{1:#x} belongs to cell \"{cell}\"",
	"move it clear of {2:#x}-{3:#x}, or destroy that cell")
JAILHOUSE_DIAG(48, MEM_SHARED, EBUSY,
	"mem_regions[{item}] {0:#x}-{1:#x} is shared with cell \"{cell}\"",
	"move it clear of {2:#x}-{3:#x}, or share it too with JAILHOUSE_MEM_ROOTSHARED")
JAILHOUSE_DIAG(49, MEM_HYPERVISOR, EINVAL,
	"mem_regions[{item}] {0:#x}-{1:#x} belongs to the hypervisor",
	"move it clear of hypervisor_memory at {2:#x}-{3:#x}")
JAILHOUSE_DIAG(50, MEM_IRQCHIP, EINVAL,
	"mem_regions[{item}] {0:#x}-{1:#x} covers the interrupt controller (GIC), which belongs to the hypervisor",
	"leave out {2:#x}-{3:#x}: every cell sees it without a region")
JAILHOUSE_DIAG(51, MEM_LINUX, EBUSY,
	"mem_regions[{item}] {0:#x}-{1:#x} is RAM in use by Linux in root cell \"{cell}\"",
	"move it clear of {2:#x}-{3:#x}, or reserve it at boot with mem= or a no-map reserved-memory node (on a PC, memmap=)")
JAILHOUSE_DIAG(52, IRQ_TAKEN, EBUSY,
	"irqchips[{item}] interrupt {0} belongs to cell \"{cell}\"",
	"destroy that cell, or clear the bit in .pin_bitmap")
JAILHOUSE_DIAG(53, LEDGER_FULL, E2BIG,
	"the cells together would cut the machine into more than {0} ranges",
	"merge adjacent regions")
JAILHOUSE_DIAG(54, NO_MEMORY, ENOMEM,
	"the hypervisor is out of memory: it needs {0} more pages and has {1} of {2} free",
	"enlarge hypervisor_memory, or align large regions to 2 MiB")
JAILHOUSE_DIAG(55, MEM_ABSENT, EINVAL,
	"mem_regions[{item}] {0:#x}-{1:#x} is loadable, and no memory answers at {2:#x}",
	"correct its phys_start and size")
JAILHOUSE_DIAG(56, IVSHMEM_ID_TAKEN, EBUSY,
	"pci_devices[{item}] is peer {0} of the link with bdf {1:#x}, and so is cell \"{cell}\"",
	"destroy that cell, or choose another shmem_dev_id")
JAILHOUSE_DIAG(57, IVSHMEM_TABLE_TAKEN, EBUSY,
	"pci_devices[{item}] has bdf {0:#x}, and the state table of the link that cell \"{cell}\" has as bdf {1:#x}",
	"use that bdf to join the link, or other memory for a new one")

/* Life cycle */
JAILHOUSE_DIAG(70, NO_SUCH_CELL, ENOENT,
	"there is no cell with ID {0}",
	"see \"jailhouse cell list\"")
JAILHOUSE_DIAG(71, ROOT_CELL, EINVAL,
	"\"{cell}\" is the root cell",
	"name another cell, or end the partitioning with \"jailhouse disable\"")
JAILHOUSE_DIAG(72, VETO, EPERM,
	"cell \"{cell}\" refused to shut down (reply {0})",
	"try again later, or override it with --force")
JAILHOUSE_DIAG(73, VETO_FINAL, EPERM,
	"cell \"{cell}\" refused to shut down (reply {0}), and its config forbids --force",
	"try again when it agrees")
JAILHOUSE_DIAG(74, LOCKED, EPERM,
	"cell \"{cell}\" has locked the configuration",
	"try again later, or override it with --force")
JAILHOUSE_DIAG(75, LOCKED_FINAL, EPERM,
	"cell \"{cell}\" has locked the configuration, and its config forbids --force",
	"try again when it has unlocked")
JAILHOUSE_DIAG(76, CPU_STUCK, EIO,
	"CPU {0} of cell \"{cell}\" did not reach the hypervisor within {1} ms",
	"try again; it may be held by the board's firmware or a stalled bus. If the cell has direct "
	"interrupts, it may keep the CPU until the board is reset")
JAILHOUSE_DIAG(77, IMAGE_OUTSIDE, EINVAL,
	"the image's address {0:#x} is in no region of cell \"{cell}\" that is writable and loadable",
	"choose an address in one that \"jailhouse cell show\" lists")
JAILHOUSE_DIAG(78, IMAGE_TOO_LARGE, EINVAL,
	"the image has {1} bytes, and mem_regions[{item}] {2:#x}-{3:#x} of cell \"{cell}\" cannot hold them from {0:#x}",
	"enlarge the region, or shrink the image")
JAILHOUSE_DIAG(79, IMAGE_UNREACHABLE, EINVAL,
	"mem_regions[{item}] of cell \"{cell}\" is shared, and the root cell cannot write to it at {0:#x}",
	"give root a writable region there, or remove JAILHOUSE_MEM_ROOTSHARED")
JAILHOUSE_DIAG(80, IMAGE_NO_MEMORY, EINVAL,
	"no memory answers at {0:#x}, in mem_regions[{item}] of cell \"{cell}\"",
	"correct the region's phys_start and size")
JAILHOUSE_DIAG(81, DYING, EBUSY,
	"cell \"{cell}\" is half destroyed",
	"destroy it again")
JAILHOUSE_DIAG(82, BAD_BUFFER, EINVAL,
	"the request's buffer at {0:#x} with {1} bytes is not the root cell's RAM, or is too small",
	"use the driver that was built with this firmware")
JAILHOUSE_DIAG(83, BAD_REQUEST, EINVAL,
	"operation {0} with flags {1:#x} is unknown",
	"use a command, driver and firmware of one version")
JAILHOUSE_DIAG(84, LOG_FORBIDDEN, EPERM,
	"the system config does not let Linux read the hypervisor's log",
	"add JAILHOUSE_SYS_VIRTUAL_DEBUG_CONSOLE to its flags")
JAILHOUSE_DIAG(85, AGAIN, EAGAIN,
	"the operation is not finished",
	"repeat the request")
JAILHOUSE_DIAG(86, NO_INPUT, ENODEV,
	"cell \"{cell}\" has no emulated UART, so it takes no input",
	"add a JAILHOUSE_UART() record to its config")

/* The system config and the machine */
JAILHOUSE_DIAG(100, ROOT_CPU_OFFLINE, EINVAL,
	"the CPU set differs: the root cell lists CPU {0}, which is offline or does not exist",
	"bring it online, or clear its bit in .cpus")
JAILHOUSE_DIAG(101, ROOT_CPU_UNLISTED, EINVAL,
	"the CPU set differs: CPU {0} is online, and the root cell does not list it",
	"set its bit in .cpus, or take it offline")
JAILHOUSE_DIAG(102, ROOT_RAM_UNLISTED, EINVAL,
	"Linux uses the RAM at {0:#x}-{1:#x}, and the root cell does not list it as such",
	"add a readable and writable region for it, or reserve it at boot")
JAILHOUSE_DIAG(103, HYPERVISOR_TOO_SMALL, EINVAL,
	"hypervisor_memory is too small: it has {0:#x} bytes and needs at least {1:#x}",
	"enlarge it; 4 MiB suits most boards")
JAILHOUSE_DIAG(104, GIC_VERSION, ENODEV,
	"gic_version is {0}, and this machine has no GIC of that version with four list registers",
	"use 3 if the device tree's interrupt controller is an arm,gic-v3, and else 2")
JAILHOUSE_DIAG(105, GIC_DISTRIBUTOR, ENODEV,
	"there is no GIC distributor at gicd_base {0:#x}",
	"take the address from the first reg entry of the device tree's interrupt controller")
JAILHOUSE_DIAG(106, GIC_REDISTRIBUTOR, ENODEV,
	"there is no redistributor for CPU {1} at gicr_base {0:#x}",
	"take the address from the second reg entry of the device tree's interrupt controller")
JAILHOUSE_DIAG(107, GIC_LPIS, ENODEV,
	"Linux has enabled LPIs on CPU {0}, and they do not come from one ITS that this firmware can partition",
	"boot with irqchip.gicv3_nolpi=1")
JAILHOUSE_DIAG(108, GIC_MAINTENANCE, EINVAL,
	"maintenance_irq is {0}, which is not a free PPI",
	"add 16 to the PPI number of the device tree's interrupt controller; it is 25 on most boards")
JAILHOUSE_DIAG(109, CONSOLE_ABSENT, EINVAL,
	"no device answers at debug_console.address {0:#x}",
	"correct the address, or set the type to JAILHOUSE_CON_TYPE_NONE")
JAILHOUSE_DIAG(110, GIC_PSEUDO_NMI, ENODEV,
	"Linux masks interrupts by priority, which this hypervisor cannot carry over on a GIC with two security states",
	"boot without irqchip.gicv3_pseudo_nmi=1")
JAILHOUSE_DIAG(111, GIC_CPU_INTERFACE, ENODEV,
	"there is no GICv2 CPU interface at gicc_base {0:#x}",
	"take the address from the second reg entry of the device tree's interrupt controller")
JAILHOUSE_DIAG(112, GIC_VIRTUAL_CONTROL, ENODEV,
	"there are no GICv2 virtual interface controls at gich_base {0:#x}",
	"take the address from the third reg entry of the device tree's interrupt controller")
JAILHOUSE_DIAG(113, GIC_VIRTUAL_INTERFACE, ENODEV,
	"there is no GICv2 virtual CPU interface at gicv_base {0:#x}",
	"take the address from the fourth reg entry of the device tree's interrupt controller")
JAILHOUSE_DIAG(114, NO_GICV2, ENODEV,
	"this machine has a GICv2, and this firmware was built with CONFIG_NO_GICV2",
	"build it without")
JAILHOUSE_DIAG(115, GIC_RANGE, ENODEV,
	"the device tree gives the GICv2's CPU interface less than 8 KiB, so Linux does not show whether it was started at EL2",
	"boot with irqchip.gicv2_force_probe=1, or correct the second reg entry")

/* The driver */
JAILHOUSE_DIAG(130, NOT_ENABLED, EINVAL,
	"the hypervisor is not enabled",
	"run \"jailhouse enable SYSCONFIG\" first, or \"jailhouse enable --auto\"")
JAILHOUSE_DIAG(131, ALREADY_ENABLED, EBUSY,
	"the hypervisor is already enabled, with root cell \"{cell}\"",
	"run \"jailhouse disable\" first")
JAILHOUSE_DIAG(132, NO_SUCH_NAME, ENOENT,
	"there is no cell named \"{cell}\"",
	"see \"jailhouse cell list\"")
JAILHOUSE_DIAG(133, NO_EL2, ENODEV,
	"EL2 is not available: Linux was started at EL1",
	"have the boot loader enter the kernel at EL2 (QEMU: -machine virtualization=on)")
JAILHOUSE_DIAG(134, LINUX_AT_EL2, ENODEV,
	"Linux itself runs at EL2 (VHE)",
	"boot with kvm-arm.mode=none id_aa64mmfr1.vh=0")
JAILHOUSE_DIAG(135, KVM_ACTIVE, ENODEV,
	"KVM is active and holds EL2",
	"boot with kvm-arm.mode=none id_aa64mmfr1.vh=0")
JAILHOUSE_DIAG(136, HYPERVISOR_NOT_RESERVED, EINVAL,
	"hypervisor_memory {0:#x}-{1:#x} is not reserved: Linux uses {2:#x}-{3:#x}",
	"reserve it at boot with mem= or a no-map reserved-memory node (on a PC, memmap=), as the top of a generated config says")
JAILHOUSE_DIAG(137, HYPERVISOR_RANGE, EINVAL,
	"hypervisor_memory at {0:#x} with size {1:#x} is unaligned, too large or beyond this machine's addresses",
	"use multiples of 0x1000, and at most 1 GiB")
JAILHOUSE_DIAG(138, HYPERVISOR_NOT_RAM, EINVAL,
	"hypervisor_memory {0:#x}-{1:#x} is not RAM: the machine describes none at {2:#x}",
	"move it into RAM; if the boot loader hides that RAM, add a no-map reserved-memory node for it")
JAILHOUSE_DIAG(139, HYPERVISOR_CLAIMED, EINVAL,
	"hypervisor_memory {0:#x}-{1:#x} overlaps a range that something else has claimed",
	"see /proc/iomem, and move it clear")
JAILHOUSE_DIAG(140, FIRMWARE_MISSING, ENOENT,
	"the hypervisor's firmware file cannot be loaded: {0:errno}",
	"install jailhouse.bin in /lib/firmware, or on x86 jailhouse-intel.bin and jailhouse-amd.bin")
JAILHOUSE_DIAG(141, FIRMWARE_INVALID, EINVAL,
	"the hypervisor's firmware file ({0} bytes) is damaged, or was not built with this driver",
	"install the firmware and jailhouse.ko from one build")
JAILHOUSE_DIAG(142, TOO_MANY_CPUS, EINVAL,
	"CPU {0} is online, and the hypervisor supports CPUs 0 to {1}",
	"take it offline")
JAILHOUSE_DIAG(143, TOO_MANY_RAM_RANGES, E2BIG,
	"this machine's RAM has more than {0} ranges",
	"merge adjacent reserved-memory nodes")
JAILHOUSE_DIAG(144, POWER_TRANSITION, EBUSY,
	"the system is going to sleep or shutting down",
	"try again when it is back")
JAILHOUSE_DIAG(145, CPU_NOT_RELEASED, EBUSY,
	"Linux cannot take CPU {0} offline: {1:errno}",
	"see the kernel log, or choose another CPU")
JAILHOUSE_DIAG(146, CPU_NOT_BACK, EIO,
	"CPU {0} is the root cell's again, but Linux cannot bring it online: {1:errno}",
	"see the kernel log, then write 1 to /sys/devices/system/cpu/cpu{0}/online")
JAILHOUSE_DIAG(147, DISABLE_CPU_OFFLINE, EBUSY,
	"CPU {0} of root cell \"{cell}\" is offline, so it cannot leave the hypervisor",
	"write 1 to /sys/devices/system/cpu/cpu{0}/online")
JAILHOUSE_DIAG(148, DISABLE_CPU_STAYS_OFFLINE, EBUSY,
	"CPU {0} was offline before cell \"{cell}\" got it, so it would stay offline and could not leave the hypervisor",
	"destroy that cell, and write 1 to /sys/devices/system/cpu/cpu{0}/online")
JAILHOUSE_DIAG(149, IMAGE_LIST, EINVAL,
	"the list of images has {0} bytes, and must be up to {1} entries of {2} bytes",
	"load fewer images at a time")
JAILHOUSE_DIAG(150, PCI_FUNCTION_EXISTS, EBUSY,
	"pci_devices[{0}] is an ivshmem device with bdf {1:#x}, where the machine has a real device",
	"choose a bdf that lspci does not list")
JAILHOUSE_DIAG(151, RAM_SIZE, EINVAL,
	"cannot take {0:#x} bytes of RAM from Linux: the size must be a multiple of {1:#x}",
	"round it up")
JAILHOUSE_DIAG(152, RAM_UNAVAILABLE, ENOMEM,
	"Linux cannot spare {0} MiB of RAM in one piece",
	"ask for less, try soon after boot, or set RAM aside with mem= or a no-map reserved-memory node (on a PC, memmap=)")
JAILHOUSE_DIAG(153, RAM_PIECES, E2BIG,
	"{0} pieces of RAM have been taken from Linux, which is the limit",
	"take fewer and larger ones")
JAILHOUSE_DIAG(160, NO_LEARN, EINVAL,
	"the system config has JAILHOUSE_SYS_LEARN, and this firmware was built with CONFIG_NO_LEARN",
	"enable without --learn, or install a firmware that has it")
JAILHOUSE_DIAG(161, NOT_LOADABLE, EINVAL,
	"cell \"{cell}\" has not been stopped for loading",
	"use the driver that was built with this firmware")

/* Direct interrupts, cache colours and budgets */
JAILHOUSE_DIAG(170, TRUST_FLAGS_ALONE, EINVAL,
	"the cell has JAILHOUSE_CELL_TRUSTED_EOI without JAILHOUSE_CELL_DIRECT_IRQ, or JAILHOUSE_CELL_TRUSTED_SGI without both",
	"add the flag that is missing, or remove that one")
JAILHOUSE_DIAG(171, AARCH32_FLAGS, EINVAL,
	"the cell is for AArch32, and has JAILHOUSE_CELL_DIRECT_IRQ or JAILHOUSE_CELL_LOCAL_TLBI, which are only for AArch64",
	"remove that from .flags")
JAILHOUSE_DIAG(172, NO_DIRECT_IRQ, EINVAL,
	"the cell has JAILHOUSE_CELL_DIRECT_IRQ, and this machine has no GICv3 or AIA, or this firmware was built with CONFIG_NO_DIRECT_IRQ",
	"remove that from .flags")
JAILHOUSE_DIAG(173, DIRECT_LOCAL_TLBI, EINVAL,
	"the cell has direct interrupts and JAILHOUSE_CELL_LOCAL_TLBI, which needs an interrupt of the hypervisor's own",
	"remove the one or the other")
JAILHOUSE_DIAG(174, DIRECT_BUDGET, EINVAL,
	"the cell has direct interrupts and a bandwidth budget, which needs an interrupt of the hypervisor's own",
	"remove the one or the other; it is the cell's neighbours that need a budget")
JAILHOUSE_DIAG(175, DIRECT_IRQ_ABSENT, EINVAL,
	"the cell has direct interrupts, so its doorbells and its UART need SPIs that exist; it has {0}, and by GICD_TYPER the last is {1}",
	"choose one that no device uses, with vpci_irq_base or JAILHOUSE_UART()")
JAILHOUSE_DIAG(176, RECORD_FORM, EINVAL,
	"records[{item}] is the second of type {0}, or has {1} bytes and not {2}",
	"write it with its macro, and only once")
JAILHOUSE_DIAG(177, COLORS_COUNT, EINVAL,
	"records[{item}] divides the cache into {0} colours, and this machine's has {1}",
	"use a power of two up to that")
JAILHOUSE_DIAG(178, COLORS_MASK, EINVAL,
	"records[{item}] has the colours {0:#x} out of {1}",
	"set at least one bit, and none beyond that number")
JAILHOUSE_DIAG(179, COLORED_KIND, EINVAL,
	"mem_regions[{item}] is coloured, and is shared, a device, a comm region or part of a page",
	"remove JAILHOUSE_MEM_COLORED: only whole pages of a cell's own RAM can have it")
JAILHOUSE_DIAG(180, COLORED_WITHOUT_COLORS, EINVAL,
	"mem_regions[{item}] is coloured, and the cell has no colours",
	"add a JAILHOUSE_COLORS() record")
JAILHOUSE_DIAG(181, COLORED_OVERLAP, EINVAL,
	"mem_regions[{item}] is coloured, so it spreads over {0:#x}-{1:#x}, and mem_regions[{2}] lies there too",
	"move one of them")
JAILHOUSE_DIAG(182, COLORED_ROOT, EINVAL,
	"mem_regions[{item}] of the root cell is coloured, and Linux's pages cannot move",
	"remove JAILHOUSE_MEM_COLORED; in a system config only hypervisor_memory can have it")
JAILHOUSE_DIAG(183, MEM_COLORED, EBUSY,
	"mem_regions[{item}] {0:#x}-{1:#x} has pages of the colours of cell \"{cell}\"",
	"move it clear of {2:#x}-{3:#x}, or give it other colours")
JAILHOUSE_DIAG(184, HYPERVISOR_COLORS, EINVAL,
	"hypervisor_memory is coloured without a JAILHOUSE_COLORS() record, or the reverse",
	"give the system config both, or neither")
JAILHOUSE_DIAG(185, HYPERVISOR_COLORS_APART, EINVAL,
	"with {1}-bit addresses a page table takes {0} pages side by side, and hypervisor_memory's colours have no such run",
	"include that many colours in a row, from a multiple of that number")
JAILHOUSE_DIAG(186, BUDGET_RANGE, EINVAL,
	"records[{item}] is a budget of {0} events in {1} microseconds",
	"use at least one event, and a period from {2} to {3}")
JAILHOUSE_DIAG(187, BUDGET_PMU, ENODEV,
	"the cell has a bandwidth budget, and this machine has no PMU whose interrupt is a PPI (only Arm has those), or this firmware was built with CONFIG_NO_BUDGET",
	"remove the budget")
JAILHOUSE_DIAG(188, BUDGET_EVENT, EINVAL,
	"the cell's budget is for event {0:#x}, which this machine's PMU does not count",
	"choose one that /sys/bus/event_source/devices/arm*/events lists")

/* Virtio, pooled memory and spare CPUs */
JAILHOUSE_DIAG(190, SHARING_ROOT, EINVAL,
	"the root cell has virtio slots, a pool or spare CPUs",
	"move that record to the config of another cell")
JAILHOUSE_DIAG(191, SHARING_KIND, EINVAL,
	"mem_regions[{item}] has JAILHOUSE_MEM_VIRTIO or JAILHOUSE_MEM_POOLED, and is shared, coloured, not writable, a device, a comm region or part of a page",
	"remove that flag: only whole pages of a cell's own plain RAM can have it")
JAILHOUSE_DIAG(192, NO_VIRTIO, EINVAL,
	"the cell has virtio slots, and this firmware was built with CONFIG_NO_VIRTIO",
	"remove the record, or build the firmware without that option")
JAILHOUSE_DIAG(193, VIRTIO_SLOTS, EINVAL,
	"the cell has {0} virtio slots with {1} interrupts",
	"use 1 to {2} slots, and no more interrupts than slots")
JAILHOUSE_DIAG(194, VIRTIO_ADDRESS, EINVAL,
	"the virtio slots at {0:#x} do not begin a page, or lie beyond {1}-bit addresses",
	"move them")
JAILHOUSE_DIAG(195, VIRTIO_IRQ, EINVAL,
	"the virtio slots raise interrupt {0}, which is not among the cell's irqchips or which this machine lacks",
	"choose interrupts that no device uses, and add them to .irqchips")
JAILHOUSE_DIAG(196, VIRTIO_ROOT_IRQ, EINVAL,
	"the virtio slots call root with interrupt {0}, which root does not have or would not keep",
	"choose an interrupt that no device uses, that the system config lists, and that no cell does")
JAILHOUSE_DIAG(197, VIRTIO_ON_REGION, EINVAL,
	"the virtio slots at {0:#x} overlap mem_regions[{item}]",
	"move one of them")
JAILHOUSE_DIAG(198, VIRTIO_ON_DEVICE, EINVAL,
	"the virtio slots at {0:#x} overlap the interrupt controller, the PCI bus or the emulated UART",
	"move them")
JAILHOUSE_DIAG(199, VIRTIO_IRQ_TAKEN, EBUSY,
	"interrupt {0} is the one with which the virtio slots of cell \"{cell}\" call root",
	"remove it from .irqchips")
JAILHOUSE_DIAG(200, VIRTIO_WITHOUT_SLOTS, EINVAL,
	"mem_regions[{item}] has JAILHOUSE_MEM_VIRTIO, and the cell has no virtio slots",
	"add a JAILHOUSE_VIRTIO() record, or remove that flag")
JAILHOUSE_DIAG(201, NOT_SERVED, EFAULT,
	"cell \"{cell}\" shares nothing with root at {0:#x}",
	"give that region JAILHOUSE_MEM_VIRTIO")
JAILHOUSE_DIAG(202, NO_SLOT, ENODEV,
	"cell \"{cell}\" has {0} virtio slots, and this needs {1}",
	"give its config a JAILHOUSE_VIRTIO() record with that many")
JAILHOUSE_DIAG(203, SLOT_SERVED, EBUSY,
	"another program serves virtio slot {0} of cell \"{cell}\"",
	"end that one first")
JAILHOUSE_DIAG(204, VIRTIO_IRQ_UNUSABLE, EBUSY,
	"Linux cannot use interrupt {0}, with which the virtio slots of cell \"{cell}\" call it: {1:errno}",
	"choose an interrupt that no device uses")
JAILHOUSE_DIAG(210, NO_ELASTIC, EINVAL,
	"the cell has a pool or spare CPUs, and this firmware was built with CONFIG_NO_ELASTIC",
	"remove the record, or build the firmware without that option")
JAILHOUSE_DIAG(211, POOLED_FORM, EINVAL,
	"the cell's pooled regions and its JAILHOUSE_POOL() record do not match",
	"use that record with exactly one region that has JAILHOUSE_MEM_POOLED and JAILHOUSE_MEM_LOADABLE")
JAILHOUSE_DIAG(212, POOL_SIZES, EINVAL,
	"mem_regions[{item}] has at least {0:#x} and at most {1:#x} bytes, of a pool of {2:#x}",
	"use whole pages, in rising order, from one page up to {3:#x} bytes")
JAILHOUSE_DIAG(213, POOL_OVERLAP, EINVAL,
	"mem_regions[{item}] draws on the pool {0:#x}-{1:#x}, and mem_regions[{2}] lies there too",
	"move one of them")
JAILHOUSE_DIAG(214, MEM_POOLED, EBUSY,
	"mem_regions[{item}] {0:#x}-{1:#x} overlaps the pool of cell \"{cell}\"",
	"move it clear of {2:#x}-{3:#x}, or draw on that pool with JAILHOUSE_MEM_POOLED")
JAILHOUSE_DIAG(215, POOL_MISMATCH, EBUSY,
	"mem_regions[{item}] draws on the pool {0:#x}-{1:#x}, and cell \"{cell}\" on {2:#x}-{3:#x}, or only one of them has JAILHOUSE_MEM_VIRTIO",
	"name the same pool in the same way, or one that is clear of it")
JAILHOUSE_DIAG(216, POOL_EXHAUSTED, ENOMEM,
	"the cell needs {0:#x} bytes of its pool, and the other cells leave {1:#x}",
	"shrink one of those with \"jailhouse cell memory\"; a cell always starts with its maximum")
JAILHOUSE_DIAG(217, POOL_TARGET, ERANGE,
	"cell \"{cell}\" cannot have {0:#x} bytes",
	"ask for whole pages, from {1:#x} to {2:#x} bytes")
JAILHOUSE_DIAG(218, NOT_POOLED, EINVAL,
	"the memory of cell \"{cell}\" is fixed",
	"give it a region with JAILHOUSE_MEM_POOLED")
JAILHOUSE_DIAG(220, SPARE_UNLISTED, EINVAL,
	"CPU {0} is a spare, and is not among the cell's CPUs",
	"add it to .cpus")
JAILHOUSE_DIAG(221, SPARE_ALL, EINVAL,
	"all of the cell's CPUs are spares",
	"give it one of its own to start on")
JAILHOUSE_DIAG(222, SPARE_REAL_TIME, EINVAL,
	"the cell has spare CPUs, and direct interrupts or a bandwidth budget, which need a fixed set",
	"remove the one or the other")
JAILHOUSE_DIAG(223, CPU_SPARE, EBUSY,
	"CPU {0} is a spare of cell \"{cell}\"",
	"choose another, or make it a spare here too")
JAILHOUSE_DIAG(224, NO_SPARES, EINVAL,
	"the CPUs of cell \"{cell}\" are fixed",
	"give its config a JAILHOUSE_SPARE_CPUS() record")

/* Recovery */
JAILHOUSE_DIAG(230, NO_RECOVERY, EINVAL,
	"this firmware was built with CONFIG_NO_RECOVERY, so it has no restarts, watchdogs, partners, dumps or locks",
	"do without, as with --restart never, or build the firmware without that option")
JAILHOUSE_DIAG(231, RECOVERY_ROOT, EINVAL,
	"the root cell has a recovery policy, a snapshot, a watchdog or a partner",
	"move that record to the config of another cell")
JAILHOUSE_DIAG(232, RECOVERY_ACTIONS, EINVAL,
	"the cell's recovery policy includes {0:#x}, which this hypervisor does not know",
	"use JAILHOUSE_DO_STOP, JAILHOUSE_DO_RESTART and JAILHOUSE_DO_FAIL_OVER")
JAILHOUSE_DIAG(233, RECOVERY_NO_PARTNER, EINVAL,
	"the cell's policy is to fail over, and it names no partner",
	"add a JAILHOUSE_PARTNER() record")
JAILHOUSE_DIAG(234, SNAPSHOT_UNUSED, EINVAL,
	"the cell has memory for a snapshot, and its policy never restarts it",
	"add JAILHOUSE_DO_RESTART to a JAILHOUSE_RECOVERY() record, or remove the snapshot")
JAILHOUSE_DIAG(235, SNAPSHOT_RANGE, EINVAL,
	"the snapshot at {0:#x} with size {1:#x} is not whole pages within {2}-bit addresses",
	"use multiples of 0x1000")
JAILHOUSE_DIAG(236, SNAPSHOT_ON_REGION, EINVAL,
	"the snapshot {0:#x}-{1:#x} overlaps mem_regions[{item}], through which the cell could alter it",
	"move one of them")
JAILHOUSE_DIAG(237, SNAPSHOT_TAKEN, EBUSY,
	"the snapshot {0:#x}-{1:#x} overlaps {2:#x}-{3:#x}, which Linux, the hypervisor or another cell uses",
	"move it to RAM that is set aside and free, or remove the record to have Linux donate pages")
JAILHOUSE_DIAG(238, SNAPSHOT_ABSENT, EINVAL,
	"no memory answers at an end of the snapshot {0:#x}-{1:#x}",
	"correct its start and size")
JAILHOUSE_DIAG(239, SNAPSHOT_TOO_SMALL, ENOMEM,
	"the images of cell \"{cell}\" take {0:#x} bytes, and its snapshot has {1:#x}",
	"enlarge JAILHOUSE_SNAPSHOT(), or remove it to have Linux donate pages")
JAILHOUSE_DIAG(240, SNAPSHOT_MEMORY, ENOMEM,
	"cell \"{cell}\" needs {0:#x} bytes for a copy of its images, and Linux has donated {1:#x}",
	"free some memory, give its config a JAILHOUSE_SNAPSHOT() record, or use --restart never")
JAILHOUSE_DIAG(241, SNAPSHOT_PIECES, ENOMEM,
	"Linux's free memory is so scattered that the snapshot of cell \"{cell}\" needs more than {0} pieces",
	"write 1 to /proc/sys/vm/compact_memory and create the cell anew, or give its config a JAILHOUSE_SNAPSHOT() record")
JAILHOUSE_DIAG(242, SNAPSHOT_IMAGES, E2BIG,
	"cell \"{cell}\" restarts, and has images in more than {0} regions",
	"merge adjacent regions")
JAILHOUSE_DIAG(243, DONATION, EINVAL,
	"{1:#x} bytes at {0:#x} are not whole pages of RAM that only Linux has",
	"use the driver that was built with this firmware")
JAILHOUSE_DIAG(245, WATCHDOG_USELESS, EINVAL,
	"the cell's watchdog has neither a timeout nor an address, so nothing can start it",
	"give it the one or the other")
JAILHOUSE_DIAG(246, WATCHDOG_ADDRESS, EINVAL,
	"the watchdog at {0:#x} does not begin a page, or lies beyond {1}-bit addresses",
	"move it")
JAILHOUSE_DIAG(247, WATCHDOG_ON_REGION, EINVAL,
	"the watchdog's two pages at {0:#x} overlap mem_regions[{item}]",
	"move one of them")
JAILHOUSE_DIAG(248, WATCHDOG_ON_DEVICE, EINVAL,
	"the watchdog's two pages at {0:#x} overlap the interrupt controller or another emulated device",
	"move it")
JAILHOUSE_DIAG(249, WATCHDOG_NO_KEEPER, EINVAL,
	"the cell has direct interrupts, so a CPU of root cell \"{cell}\" must run its watchdog, and root has direct interrupts too",
	"do without direct interrupts in one of the two")
JAILHOUSE_DIAG(250, PARTNER_NAME, EINVAL,
	"the name of the cell's partner is empty, or its own",
	"name the other cell, with --partner or in JAILHOUSE_PARTNER()")
JAILHOUSE_DIAG(251, PARTNER_IRQ, EINVAL,
	"the cell is to learn of a takeover by interrupt {0}, which is not among its irqchips or which this machine lacks",
	"choose an interrupt that no device uses, and add it to .irqchips")
JAILHOUSE_DIAG(252, PARTNER_REGION, EBUSY,
	"mem_regions[{item}] {0:#x}-{1:#x} belongs to the partner, cell \"{cell}\", and cannot move between the two",
	"list a device in both with the same phys_start and size below 1 GiB, as JAILHOUSE_MEM_IO, and in no other region")
JAILHOUSE_DIAG(253, NOT_STANDING_BY, EINVAL,
	"cell \"{cell}\" has no partner that could fail over to it",
	"create its partner first, or start it without --standby")
JAILHOUSE_DIAG(260, SEALED, EPERM,
	"the system is locked, and cell \"{cell}\" has not agreed to end that",
	"ask it with \"jailhouse unlock\", or reboot")
JAILHOUSE_DIAG(261, SEAL_NOTHING, EINVAL,
	"there is no cell to lock",
	"start the cells first")
JAILHOUSE_DIAG(262, SEAL_STOPPED, EINVAL,
	"cell \"{cell}\" does not run, so it could never agree to an unlock",
	"start or destroy it")
JAILHOUSE_DIAG(263, SEAL_EXPOSED, EINVAL,
	"mem_regions[{item}] of cell \"{cell}\" is loadable and open to root, which a lock would not change",
	"remove JAILHOUSE_MEM_VIRTIO and JAILHOUSE_MEM_ROOTSHARED from it; for \"cell linux\", use --private")
JAILHOUSE_DIAG(264, SEAL_KEPT, EPERM,
	"cell \"{cell}\" has not agreed to be unlocked (reply {0})",
	"have it approve JAILHOUSE_MSG_UNLOCK_REQUEST, as comm_allow_unlock() does, or power itself off, or reboot")
JAILHOUSE_DIAG(265, SEAL_FAILED, EPERM,
	"cell \"{cell}\" has failed or stopped at a reset, so it cannot agree to be unlocked",
	"reboot")
JAILHOUSE_DIAG(270, NO_PCI_DEVICES, EINVAL,
	"the cell has a physical PCI device, and the firmware was built without support for those",
	"build it without CONFIG_NO_PCI_DEVICES, or remove the device")
JAILHOUSE_DIAG(271, FUNCTIONS_TOO_MANY, E2BIG,
	"the cell has more than {0} physical PCI devices",
	"divide them among several cells")
JAILHOUSE_DIAG(272, FUNCTION_UNSEEN, EINVAL,
	"pci_devices[{item}] (bdf {0:#x}) is beyond the system's pci_mmconfig, so the cell would not find it",
	"enlarge that, or give it another bdf and a JAILHOUSE_FUNCTION() record")
JAILHOUSE_DIAG(273, FUNCTION_NOWHERE, EINVAL,
	"pci_devices[{item}] (bdf {0:#x}) is a physical device, and the system's pci_mmconfig is virtual",
	"say where it is with a JAILHOUSE_FUNCTION() record")
JAILHOUSE_DIAG(274, FUNCTION_RECORD, EINVAL,
	"record {item} is for bdf {0:#x}, which is no physical device of pci_devices or has a record already",
	"correct or remove it")
JAILHOUSE_DIAG(275, FUNCTION_ADDRESS, EINVAL,
	"the configuration space of pci_devices[{item}] at {0:#x} does not begin a page, or lies beyond {1}-bit addresses",
	"correct config_address: it is the host bridge's ECAM plus 0x1000 times the real bdf")
JAILHOUSE_DIAG(276, FUNCTION_TWICE, EINVAL,
	"pci_devices[{item}] has the bdf or the configuration space of pci_devices[{0}]",
	"list each device once, with a bdf of its own")
JAILHOUSE_DIAG(277, FUNCTION_CAPS, EINVAL,
	"pci_devices[{item}] names pci_caps[{0}] to [{1}], and there are {2}",
	"correct caps_start or num_caps")
JAILHOUSE_DIAG(278, FUNCTION_MSIX, EINVAL,
	"the MSI-X table of pci_devices[{item}], {1:#x} bytes at {0:#x}, is not aligned to 8 bytes or lies beyond {2}-bit addresses",
	"correct msix_address, or set it to 0 and map the whole BAR")
JAILHOUSE_DIAG(279, FUNCTION_TAKEN, EBUSY,
	"pci_devices[{item}] (at {0:#x}) belongs to cell \"{cell}\"",
	"choose another device, destroy that cell, or have each name the other as its partner")
JAILHOUSE_DIAG(280, FUNCTION_MISPLACED, EINVAL,
	"pci_devices[{item}] is said to have registers at {0:#x}, where there is RAM or something of the hypervisor or of other cells",
	"correct its config_address or msix_address")
JAILHOUSE_DIAG(281, FUNCTION_ABSENT, ENODEV,
	"no PCI endpoint answers for pci_devices[{item}] at {0:#x}",
	"compare its bdf with lspci; a bridge cannot be given to a cell")
JAILHOUSE_DIAG(282, FUNCTION_UNKNOWN, ENODEV,
	"Linux has no PCI endpoint {0:pci}",
	"compare domain and bdf with lspci -D; a bridge cannot be given to a cell")
JAILHOUSE_DIAG(283, FUNCTION_BUSY, EBUSY,
	"Linux does not let go of PCI device {0:pci}",
	"clear its driver_override and its sriov_numvfs in /sys/bus/pci/devices")
JAILHOUSE_DIAG(284, FUNCTION_TRANSLATED, EBUSY,
	"Linux's IOMMU driver translates the DMA of PCI device {0:pci}",
	"list the IOMMU in iommu_units, and boot with intel_iommu=off, AMD's iommu=pt, or deferred_probe_timeout=0 with Arm's initcall_blacklist=arm_smmu_driver_init or RISC-V's initcall_blacklist=riscv_iommu_platform_driver_init")
JAILHOUSE_DIAG(285, MSI_IRQS, EINVAL,
	"the cell has {1} interrupts for messages from {0} on, which must be 1 to {2} of its irqchips that this machine has",
	"choose SPIs that no device uses, and add them to .irqchips")
JAILHOUSE_DIAG(286, MSI_USELESS, EINVAL,
	"JAILHOUSE_MSI() is for a non-root cell on Arm that has a physical PCI device and no direct interrupts",
	"remove it; a direct cell can use INTx, and on x86 and RISC-V messages need no record")
JAILHOUSE_DIAG(287, MSI_NO_ITS, ENODEV,
	"the cell's PCI devices are to send messages, and Linux drives no ITS that has room for them",
	"boot without irqchip.gicv3_nolpi=1, or remove JAILHOUSE_MSI() and use INTx")
JAILHOUSE_DIAG(288, MSI_DEVICE_ID, EINVAL,
	"the ITS has no device ID {0:#x}, or another device of a cell has that too",
	"correct device_id: the host bridge's msi-map has it")
JAILHOUSE_DIAG(289, MSI_ON_REGION, EINVAL,
	"mem_regions[{item}] hides the address {0:#x} that messages go to",
	"move it")
JAILHOUSE_DIAG(290, STREAM_TAKEN, EBUSY,
	"stream_ids[{item}] ({0:#x}) belongs to cell \"{cell}\"",
	"choose another device, or destroy that cell")
JAILHOUSE_DIAG(291, STREAM_RANGE, EINVAL,
	"stream_ids[{item}] is {0:#x}, and the IOMMU's last stream is {1:#x}",
	"correct it: the device tree has it in iommus or iommu-map")
JAILHOUSE_DIAG(292, STREAMS_TOO_MANY, E2BIG,
	"the cell has more than {0} stream_ids",
	"divide the devices among several cells")
JAILHOUSE_DIAG(293, MEM_IOMMU, EBUSY,
	"mem_regions[{item}] {0:#x}-{1:#x} covers the IOMMU's registers, which the hypervisor keeps",
	"move it clear of {2:#x}-{3:#x}, and list the devices in stream_ids")
JAILHOUSE_DIAG(294, IOMMU_ABSENT, ENODEV,
	"there is no SMMUv3 at {0:#x}, where iommu_units[{item}] has one",
	"correct its base: the device tree's arm,smmu-v3 node has it")
JAILHOUSE_DIAG(295, IOMMU_IN_USE, EBUSY,
	"Linux drives the SMMUv3 at {0:#x}",
	"boot with initcall_blacklist=arm_smmu_driver_init deferred_probe_timeout=0")
JAILHOUSE_DIAG(296, IOMMU_UNFIT, ENODEV,
	"the SMMUv3 at {0:#x} lacks stage 2, coherent table walks, 4 KiB pages or movable tables (IDR0 {1:#x}, IDR1 {2:#x}, IDR5 {3:#x})",
	"remove it from iommu_units; DMA is then not confined")
JAILHOUSE_DIAG(297, IOMMU_SILENT, EIO,
	"the SMMUv3 at {0:#x} does not respond",
	"boot with clk_ignore_unused pd_ignore_unused, since it has no driver that keeps it on")
JAILHOUSE_DIAG(298, NO_IOMMU, EINVAL,
	"iommu_units has an IOMMU, and the firmware was built without a driver for it",
	"build it without CONFIG_NO_IOMMU, or remove the unit")
JAILHOUSE_DIAG(299, ITS_TABLES, ENODEV,
	"the tables of the ITS at {0:#x} are not as Linux sets them up, or lie in more than {1} pieces",
	"boot with irqchip.gicv3_nolpi=1")
JAILHOUSE_DIAG(300, FUNCTION_ALIASED, EINVAL,
	"PCI device {0:pci} does DMA under other names than its own, which would stay root's",
	"leave it to root")

/* x86: descriptors */
JAILHOUSE_DIAG(310, CPU_FIRST, EINVAL,
	"CPU 0 stays with the root cell, since Linux cannot take it offline",
	"choose another CPU")
JAILHOUSE_DIAG(311, PORT_RANGE, EINVAL,
	"pio_regions[{item}] at {0:#x} with length {1:#x} reaches beyond the last port",
	"correct its base or length")
JAILHOUSE_DIAG(312, PORT_TAKEN, EBUSY,
	"pio_regions[{item}] {0:#x}-{1:#x} has port {2:#x}, which belongs to cell \"{cell}\"",
	"destroy that cell, or leave the port out")
JAILHOUSE_DIAG(313, PORT_GUARDED, EINVAL,
	"pio_regions[{item}] {0:#x}-{1:#x} has port {2:#x}, which can reset the machine, stop it, or start unconfined DMA",
	"leave it out: only the root cell can have it")
JAILHOUSE_DIAG(314, MSR_RANGE, EINVAL,
	"records[{item}] allows the MSRs {0:#x}-{1:#x}",
	"name the lower one first")
JAILHOUSE_DIAG(315, MSR_KEPT, EINVAL,
	"the cell asks for the MSRs {0:#x}-{1:#x}, and the hypervisor depends on {2:#x}",
	"leave that one out of JAILHOUSE_MSR_ALLOW()")
JAILHOUSE_DIAG(316, UART_PORT, EINVAL,
	"the emulated UART's address {0:#x} is not the first of eight ports, or the cell lists one of them",
	"use a multiple of 8 that pio_regions leaves out, such as 0x3f8")
JAILHOUSE_DIAG(317, IOAPICS_TOO_MANY, E2BIG,
	"the system config lists more than {0} IOAPICs",
	"leave out those that have no device")
JAILHOUSE_DIAG(318, PC_PROFILE_ROOT, EINVAL,
	"the root cell has JAILHOUSE_CELL_PC_PROFILE",
	"remove that from .flags: root has the real PC")

/* x86: the machine */
JAILHOUSE_DIAG(330, NO_VIRTUALIZATION, ENODEV,
	"this CPU shows neither Intel VT-x nor AMD SVM",
	"turn on virtualization in the firmware's setup; in a virtual machine, turn on nesting")
JAILHOUSE_DIAG(331, VMX_LOCKED, ENODEV,
	"the PC's firmware has turned VT-x off on CPU {0}",
	"turn on \"Intel Virtualization Technology\" in its setup, and switch the PC off and on")
JAILHOUSE_DIAG(332, SVM_LOCKED, ENODEV,
	"the PC's firmware has turned SVM off on CPU {0}",
	"turn on \"SVM Mode\" in its setup")
JAILHOUSE_DIAG(333, VIRTUALIZATION_BUSY, EBUSY,
	"KVM or another hypervisor uses CPU {0}",
	"end its guests, and run \"modprobe -r kvm_intel kvm_amd\"")
JAILHOUSE_DIAG(334, VMX_UNFIT, ENODEV,
	"this CPU's VT-x lacks the bits {1:#x} of MSR {0:#x}",
	"see \"jailhouse hardware check\": it takes EPT with 2 MiB pages, unrestricted guests and a preemption timer")
JAILHOUSE_DIAG(335, SVM_UNFIT, ENODEV,
	"this CPU's SVM has no nested paging, or NX is turned off",
	"see \"jailhouse hardware check\"")
JAILHOUSE_DIAG(336, FRED, ENODEV,
	"Linux takes its interrupts through FRED, which this hypervisor cannot carry over",
	"boot with fred=off")
JAILHOUSE_DIAG(337, NO_APIC, ENODEV,
	"CPU {0} has its local APIC off, away from 0xfee00000, or with an ID above {1}",
	"boot without nolapic")
JAILHOUSE_DIAG(338, APIC_MODE, EINVAL,
	"apic_mode is {0}, and Linux runs in mode {1} (1 is xAPIC, 2 is x2APIC)",
	"use JAILHOUSE_APIC_MODE_AUTO")
JAILHOUSE_DIAG(339, IOAPIC_ABSENT, ENODEV,
	"there is no IOAPIC at {0:#x}, the address of irqchips[{item}]",
	"take the address from /proc/iomem")
JAILHOUSE_DIAG(340, NO_TSC, ENODEV,
	"Linux does not know the frequency of the time stamp counter",
	"set platform_info.x86.tsc_khz")
JAILHOUSE_DIAG(341, NO_ALARM, ENODEV,
	"the cell has a watchdog, which on AMD's CPUs takes an HPET timer that can send messages, and this machine has none to spare",
	"turn on the HPET in the firmware's setup, and boot without hpet=disable (QEMU: -global hpet.msi=on)")
JAILHOUSE_DIAG(342, MEM_APIC, EINVAL,
	"mem_regions[{item}] {0:#x}-{1:#x} covers an APIC or IOAPIC, which belongs to the hypervisor",
	"leave out {2:#x}-{3:#x}: every cell sees it without a region")
JAILHOUSE_DIAG(343, MEMORY_ENCRYPTED, ENODEV,
	"Linux encrypts its memory page by page, which this hypervisor does not",
	"boot with mem_encrypt=off; the firmware's transparent encryption (TSME) works")
JAILHOUSE_DIAG(344, ALARM_CPU, EINVAL,
	"the cell has a watchdog, and the HPET cannot reach CPU {0}, whose APIC ID is above {1}",
	"choose CPUs with lower IDs; /proc/cpuinfo has them")
JAILHOUSE_DIAG(345, FUNCTION_OFF_BUS, EINVAL,
	"pci_devices[{item}] has its configuration space at {0:#x}, where root would still reach it through port 0xcf8",
	"have pci_mmconfig_base and pci_mmconfig_end_bus cover it, as the MCFG table does")
JAILHOUSE_DIAG(346, VTD_ENTRIES, EBUSY,
	"Linux has the VT-d unit at {0:#x} post interrupts, or take them from any source",
	"boot without intremap=posted_msi and intremap=nosid")

/* x86: IOMMUs, from 350 */
JAILHOUSE_DIAG(350, UNIT_ABSENT, ENODEV,
	"ACPI knows no IOMMU of type {1} at {0:#x}, where iommu_units[{item}] has one",
	"turn on VT-d or AMD-Vi in the firmware's setup, and take the units from \"jailhouse config create\"")
JAILHOUSE_DIAG(351, UNIT_UNLISTED, EINVAL,
	"iommu_units lacks the IOMMU at {0:#x}",
	"list all, as \"jailhouse config create\" does; or list none, and boot with intremap=off intel_iommu=off amd_iommu=off")
JAILHOUSE_DIAG(352, UNIT_SEGMENT, ENODEV,
	"the IOMMU at {0:#x} serves PCI segment {1}, and the hypervisor knows only segment 0",
	"choose a single segment in the firmware's setup")
JAILHOUSE_DIAG(353, UNIT_TABLES, EINVAL,
	"Linux's tables for the IOMMU at {0:#x} are not in the root cell's RAM",
	"list all of Linux's RAM in mem_regions")
JAILHOUSE_DIAG(354, UNIT_STOPPED, EIO,
	"the IOMMU at {0:#x} has stopped taking commands",
	"reboot")
JAILHOUSE_DIAG(355, VTD_UNFIT, ENODEV,
	"the VT-d unit at {0:#x} lacks interrupt remapping, queued invalidation, 256 domains, or page tables of a depth that all units have (CAP {1:#x}, ECAP {2:#x})",
	"empty iommu_units, and boot with intremap=off; DMA is then not confined")
JAILHOUSE_DIAG(356, VTD_TRANSLATES, EBUSY,
	"Linux translates DMA with the VT-d unit at {0:#x}",
	"boot with intel_iommu=off")
JAILHOUSE_DIAG(357, VTD_NOT_REMAPPING, ENODEV,
	"Linux does not remap interrupts with the VT-d unit at {0:#x}",
	"boot a kernel that has CONFIG_IRQ_REMAP, without intremap=off")
JAILHOUSE_DIAG(358, INTERRUPT_LIMIT, E2BIG,
	"Linux's interrupts take {0} entries of the IOMMU's, and vtd_interrupt_limit is {1}",
	"raise it")
JAILHOUSE_DIAG(359, STREAM_CHIPSETS, EINVAL,
	"an IOAPIC or the HPET sends its interrupts as PCI device {0:pci}",
	"leave that device with the root cell")
JAILHOUSE_DIAG(360, IOAPIC_SOURCE, EINVAL,
	"irqchips[{item}] has the requester ID {0:#x} in its id, and by ACPI that IOAPIC's is {1:#x}",
	"correct the id")
JAILHOUSE_DIAG(361, INTERRUPTS_TOO_MANY, E2BIG,
	"the IOMMU's tables have no room for the interrupts of all devices, and vtd_interrupt_limit is {0}",
	"raise it in the system config")
JAILHOUSE_DIAG(362, AMDVI_UNFIT, ENODEV,
	"the AMD IOMMU at {0:#x} cannot invalidate all of its caches at once (EFR {1:#x})",
	"empty iommu_units, and boot with amd_iommu=off; DMA is then not confined")
JAILHOUSE_DIAG(363, AMDVI_TRANSLATES, EBUSY,
	"Linux has the AMD IOMMU translate the DMA of PCI device {0:pci}",
	"boot with iommu=pt")
JAILHOUSE_DIAG(364, AMDVI_ATS, EBUSY,
	"Linux lets PCI device {0:pci} translate its own addresses, which would take it past the IOMMU",
	"boot with pci=noats")
JAILHOUSE_DIAG(365, AMDVI_UNCACHED, EBUSY,
	"Linux does not tell the AMD IOMMU at {0:#x} when it changes an interrupt",
	"boot without amd_iommu=irtcachedis")
JAILHOUSE_DIAG(366, AMDVI_FUNCTION, EINVAL,
	"the AMD IOMMU at {0:#x} is PCI device {1:pci}, which pci_mmconfig_base does not reach",
	"give the real bus in pci_mmconfig_base and pci_mmconfig_end_bus, without pci_is_virtual")
JAILHOUSE_DIAG(367, AMDVI_BDF, EINVAL,
	"iommu_units has the AMD IOMMU at {0:#x} as PCI device {1:pci}, and by ACPI it is {2:pci}",
	"correct amd.bdf")

/* x86: cache and bandwidth allocation */
JAILHOUSE_DIAG(380, WAYS_FORM, EINVAL,
	"there are {0} cache_regions, and the first has the type {1}",
	"list one, of type JAILHOUSE_CACHE_L3")
JAILHOUSE_DIAG(381, WAYS_RANGE, EINVAL,
	"cache_regions[0] has {1} ways from way {0} on, and the cache has {2}",
	"choose at least one, counting from 0")
JAILHOUSE_DIAG(382, WAYS_TAKEN, EBUSY,
	"cache_regions[0] has the ways {0}-{1}, and way {2} belongs to cell \"{cell}\"",
	"choose other ways, or destroy that cell")
JAILHOUSE_DIAG(383, WAYS_SHARED, EBUSY,
	"cache_regions[0] has the ways {0}-{1}, and cell \"{cell}\" shares way {2}",
	"choose other ways, or add JAILHOUSE_CACHE_ROOTSHARED")
JAILHOUSE_DIAG(384, WAYS_LAST, EBUSY,
	"cache_regions[0] has the ways {0}-{1}, which would leave none to cell \"{cell}\"",
	"take fewer, or add JAILHOUSE_CACHE_ROOTSHARED")
JAILHOUSE_DIAG(385, NO_CLASS, EBUSY,
	"cache ways or a limit on bandwidth take a class of service, and all {0} are in use",
	"destroy a cell that has one, or remove cache_regions and JAILHOUSE_BANDWIDTH()")
JAILHOUSE_DIAG(386, NO_BANDWIDTH, ENODEV,
	"the cell has a limit on bandwidth, and this CPU has no memory bandwidth allocation",
	"remove JAILHOUSE_BANDWIDTH()")
JAILHOUSE_DIAG(387, BANDWIDTH_PERCENT, EINVAL,
	"the limit on bandwidth is {0} percent, and this CPU takes {1} to 100",
	"correct the first argument of JAILHOUSE_BANDWIDTH(), which is the one for Intel's CPUs")
JAILHOUSE_DIAG(388, BANDWIDTH_RATE, EINVAL,
	"the limit on bandwidth is {0} MB/s, and this CPU takes {1} to {2}",
	"correct the second argument of JAILHOUSE_BANDWIDTH(), which is the one for AMD's CPUs")
JAILHOUSE_DIAG(389, CACHE_SPLIT, EBUSY,
	"Linux allocates the cache to code and data separately (CDP)",
	"run \"umount /sys/fs/resctrl\"")

/* x86: the debug console */
JAILHOUSE_DIAG(395, SCREEN_RANGE, EINVAL,
	"debug_console is a framebuffer at {0:#x} of {1:#x} bytes, which cannot be a screen",
	"take the address from /proc/iomem, and make the size {2:#x}")
JAILHOUSE_DIAG(396, SCREEN_IN_RAM, EINVAL,
	"debug_console is a framebuffer at {0:#x} of {1:#x} bytes, where Linux or the hypervisor has its memory",
	"take the address from /proc/iomem")

/* RISC-V: the machine */
JAILHOUSE_DIAG(400, NO_H, ENODEV,
	"these harts lack the H extension",
	"set platform_info.riscv.pmp_entries, as \"jailhouse config create\" does, to fence cells with PMP")
JAILHOUSE_DIAG(401, KVM_LOADED, EBUSY,
	"KVM uses the harts' H extension",
	"end its guests, and run \"modprobe -r kvm\"")
JAILHOUSE_DIAG(402, NO_G_STAGE, ENODEV,
	"CPU {0} cannot translate a guest's addresses of {1} bits",
	"keep the root cell's mem_regions below 0x20000000000")
JAILHOUSE_DIAG(403, IRQCHIP_KIND, ENODEV,
	"the device tree has {0} interrupt controllers for S-mode, and the hypervisor needs exactly one PLIC, or one APLIC that sends messages",
	"boot with a device tree and not ACPI; in QEMU, use one socket and aia=none or aia=aplic-imsic")
JAILHOUSE_DIAG(404, IRQCHIP_PLACE, EINVAL,
	"platform_info.riscv has irqchip_base {0:#x} and irqchip_size {1:#x}, and the device tree has {2:#x} and {3:#x}",
	"correct them, as \"jailhouse config create\" does")
JAILHOUSE_DIAG(405, IMSIC_PLACE, EINVAL,
	"platform_info.riscv has imsic_base {0:#x} and imsic_size {1:#x}, and the device tree has {2:#x} and {3:#x}",
	"correct them, as \"jailhouse config create\" does")
JAILHOUSE_DIAG(406, HART_UNWIRED, ENODEV,
	"the device tree gives CPU {0} no 32-bit hart ID, or no place in S-mode's interrupt controller",
	"correct the controller's interrupts-extended, or boot without that CPU")
JAILHOUSE_DIAG(407, NO_GUEST_FILE, ENODEV,
	"CPU {0} has no guest interrupt file with the {1} identities that Linux uses",
	"in QEMU, add aia-guests=1 to the machine's options")
JAILHOUSE_DIAG(408, SBI_UNFIT, ENODEV,
	"the board's firmware lacks the SBI extension {0:#x}",
	"install OpenSBI 1.0 or later")
JAILHOUSE_DIAG(409, MEM_HART_IRQCHIP, EINVAL,
	"mem_regions[{item}] {0:#x}-{1:#x} covers a PLIC, APLIC or IMSIC, which belongs to the hypervisor",
	"leave out {2:#x}-{3:#x}: every cell sees it without a region")
JAILHOUSE_DIAG(410, HYPERVISOR_UNCOLORED, EINVAL,
	"hypervisor_memory is coloured, and on RISC-V the hypervisor runs without translation",
	"remove JAILHOUSE_COLORS() from the system config; cells can still have colours")
JAILHOUSE_DIAG(411, RISCV_IOMMU_ABSENT, ENODEV,
	"there is no RISC-V IOMMU at {0:#x}, where iommu_units[{item}] has one",
	"correct its base: the device tree's riscv,iommu node has it")
JAILHOUSE_DIAG(412, RISCV_IOMMU_IN_USE, EBUSY,
	"Linux drives the RISC-V IOMMU at {0:#x}",
	"boot with initcall_blacklist=riscv_iommu_platform_driver_init deferred_probe_timeout=0")
JAILHOUSE_DIAG(413, RISCV_IOMMU_UNFIT, ENODEV,
	"the RISC-V IOMMU at {0:#x} cannot translate a guest's addresses of {2} bits (capabilities {1:#x})",
	"remove it from iommu_units; DMA is then not confined")
JAILHOUSE_DIAG(414, RISCV_IOMMU_SILENT, EIO,
	"the RISC-V IOMMU at {0:#x} does not respond, or lacks a directory for 16-bit device IDs or queues of a page",
	"boot with clk_ignore_unused pd_ignore_unused, since it has no driver that keeps it on")
JAILHOUSE_DIAG(430, NO_MONITOR, ENODEV,
	"fencing cells with PMP needs Cellblock's monitor, and the board's OpenSBI lacks it",
	"boot with the OpenSBI of the package cellblock-opensbi, or of \"make opensbi\"; see Documentation/riscv.md")
JAILHOUSE_DIAG(431, MONITOR_REVISION, EINVAL,
	"the monitor in the board's OpenSBI has revision {0}, and this driver needs {1}",
	"install the OpenSBI that \"make opensbi\" builds from the driver's source")
JAILHOUSE_DIAG(432, PMP_ENTRIES, EINVAL,
	"platform_info.riscv.pmp_entries is {0}, and the monitor can use {1} on these harts",
	"set it to that")
JAILHOUSE_DIAG(433, PMP_LOCKED, ENODEV,
	"OpenSBI has locked entries of PMP, as it does for Smepmp",
	"take smepmp out of the device tree that OpenSBI reads, or use the H extension")
JAILHOUSE_DIAG(434, MONITOR_AIA, ENODEV,
	"the monitor needs a PLIC, and this board has the AIA",
	"set pmp_entries to 0, to use the H extension")
JAILHOUSE_DIAG(435, MONITOR_PLIC, EINVAL,
	"the PLIC at {0:#x} overlaps what only OpenSBI may touch, or is too small for its contexts",
	"correct it in the device tree and in platform_info.riscv")
JAILHOUSE_DIAG(436, FENCE_FULL, E2BIG,
	"the cell needs {0} entries of PMP and a hart has {1}: there is none for {2:#x}-{3:#x}",
	"join its regions, or make each a power of two in size and aligned to that, which takes one entry, not two")
JAILHOUSE_DIAG(437, ROOT_FENCE_FULL, E2BIG,
	"keeping Linux out takes {0} entries of PMP and a hart has {1}: there is none for {2:#x}-{3:#x}",
	"do with fewer cells or links, or make cells' regions a power of two in size and aligned to that, which takes one entry, not two")
JAILHOUSE_DIAG(438, FENCE_TRANSLATED, EINVAL,
	"mem_regions[{item}] has virt_start {0:#x} and phys_start {1:#x}, and PMP does not translate",
	"set virt_start to phys_start, and move cpu_reset_address with it")
JAILHOUSE_DIAG(439, FENCE_SCATTERED, EINVAL,
	"mem_regions[{item}] is coloured or pooled, and behind PMP a cell's memory is contiguous",
	"give it a range of its own")
JAILHOUSE_DIAG(440, FENCE_COMM_REGION, EINVAL,
	"mem_regions[{item}] puts a comm region at {0:#x}, and behind PMP that must be one page of the cell's own RAM",
	"move it to the last page of a loadable region that is listed before it and is not shared")
JAILHOUSE_DIAG(441, MEM_FIRMWARE, EINVAL,
	"mem_regions[{item}] {0:#x}-{1:#x} covers what only OpenSBI may touch",
	"leave out {2:#x}-{3:#x}")
JAILHOUSE_DIAG(442, G_STAGE_WITHOUT_H, ENODEV,
	"the cell has JAILHOUSE_CELL_G_STAGE, and these harts lack the H extension",
	"remove that from .flags, and lay the cell out for PMP")
JAILHOUSE_DIAG(443, PMP_UNUSABLE, ENODEV,
	"the monitor needs PMP that is no coarser than a page, and an OpenSBI with one domain and at most 16 regions",
	"check what OpenSBI prints as it boots, and take further domains out of its device tree")
JAILHOUSE_DIAG(444, MONITOR_T_HEAD, ENODEV,
	"T-Head's harts have page tables, vector registers and cache instructions of their own, which the monitor does not confine",
	"use a board with other harts")
JAILHOUSE_DIAG(445, PMP_WITHOUT_TOR, ENODEV,
	"these harts' PMP lacks the mode TOR, without which the monitor cannot shut a range of any size",
	"use a board with other harts")
