# SPDX-License-Identifier: GPL-2.0-only
"""The operations of /dev/jailhouse. Each failure is an OSError whose `strerror` says what to do."""

import errno
import fcntl
import os
from array import array
from collections.abc import Sequence

from . import abi

ARCH = {"x86_64": "x86", "i686": "x86", "riscv64": "riscv"}.get(os.uname().machine, "arm64")
"""Of the hypervisor that would run on this machine."""
DEVICE = "/dev/jailhouse"
QUERY_SIZE = 0x4000
LONGEST_ANSWER = 0x10000

CellKey = int | bytes
"""A cell's ID, or its name."""


class Fault:
    def __init__(self, data: bytes) -> None:
        fields: tuple[int, ...] = abi.Fault.unpack_from(data)
        self.cause, self.cpu, self.access, self.size, self.pc, self.address, self.syndrome = fields


class CellInfo:
    def __init__(self, data: bytes) -> None:
        fields: tuple[int, int, int, bytes, bytes, bytes, int, bytes, int, int, int, int, int]
        fields = abi.CellInfo.unpack_from(data)
        self.id, self.state, self.instance, name, cpus, failed, self.num_faults, fault = fields[:8]
        self.log_written, self.log_dropped, self.num_restarts, self.status = fields[8:12]
        self.num_blocked_dma = fields[12]
        self.name = abi.c_string(name)
        self.cpus = abi.set_bits(cpus)
        self.failed_cpus = abi.set_bits(failed)
        self.last_fault = Fault(fault)


class Holding:
    def __init__(self, space: int, flags: int, first: int, last: int) -> None:
        self.space, self.flags, self.first, self.last = space, flags, first, last


class ElasticInfo:
    def __init__(self, data: bytes) -> None:
        fields: tuple[int, int, int, int, bytes] = abi.ElasticInfo.unpack_from(data)
        self.memory, self.target, self.room, self.spare_limit = fields[:4]
        self.free_cpus = abi.set_bits(fields[4])


class Event:
    def __init__(self, data: bytes) -> None:
        fields: tuple[int, int, int, bytes, int, int, bytes] = abi.CellEvent.unpack_from(data)
        self.time_us, self.cell, self.instance, name, self.kind, self.value, fault = fields
        self.name, self.fault = abi.c_string(name), Fault(fault)


class Registers:
    """The same words, by the names of arm64, of x86 and of RISC-V, whose `pc` is arm64's."""

    def __init__(self, data: bytes) -> None:
        fields: tuple[int, int, bytes] = abi.Registers.unpack_from(data)
        self.cpu, self.is_valid = fields[0], bool(fields[1])
        words = [int.from_bytes(word, "little") for word in abi.split(fields[2], 8)]
        self.x, (self.sp, self.pc, self.pstate) = words[:31], words[31:34]
        self.sctlr, self.tcr, self.ttbr0, self.ttbr1, self.esr, self.far, self.elr = words[34:41]
        self.gpr, (self.rip, self.rflags, self.cs, self.ss) = words[:16], words[16:20]
        self.cs_base, self.fs_base, self.gs_base = words[20:23]
        self.cr0, self.cr2, self.cr3, self.cr4, self.efer = words[23:28]
        self.hart_x, self.is_user = words[:32], bool(words[33])
        self.sstatus, self.satp, self.scause, self.sepc, self.stval, self.stvec = words[34:40]


class Driver:
    """Use in a `with` block. `flags` are abi.CMD_FORCE, CMD_KEEP_MEMORY and CMD_STANDBY."""

    def __enter__(self) -> "Driver":
        try:
            self._fd = os.open(DEVICE, os.O_RDONLY | os.O_NONBLOCK)
        except PermissionError as error:
            raise OSError(error.errno, f"no permission to open {DEVICE}; run as root") from None
        except OSError as error:
            reason = f"cannot open {DEVICE} ({error.strerror})"
            if error.errno in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
                reason += '; load the driver with "modprobe jailhouse"'
            raise OSError(error.errno, reason) from None
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._fd)

    def fileno(self) -> int:
        return self._fd

    def check_cpus(self) -> int:
        """Raise what `enable` would because of the CPUs, or return abi.BOOT_* flags."""
        return self._command(abi.CMD_CHECK_CPUS)[2]

    def check_firmware(self) -> None:
        """Raise what `enable` would because of the firmware's file."""
        self._command(abi.CMD_CHECK_FIRMWARE)

    def take_ram(self, size: int) -> int:
        """Take contiguous RAM from Linux, before `enable`, and return its physical address.

        Both numbers are multiples of abi.RAM_ALIGNMENT. Linux gets the RAM back at the end of the
        `with` block or, if that has enabled the hypervisor, at disable.
        """
        # No machine has that much, and the driver says so.
        size = min(size, (1 << 64) - abi.RAM_ALIGNMENT)
        return self._command(abi.CMD_TAKE_RAM, size=size)[2]

    def enable(self, descriptor: bytes) -> None:
        self._command(abi.CMD_ENABLE, buffer=array("B", descriptor))

    def disable(self, flags: int = 0) -> None:
        self._command(abi.CMD_DISABLE, flags=flags)

    def create(self, descriptor: bytes, flags: int = 0) -> int:
        """Return the new cell's ID."""
        return self._command(abi.CMD_CELL_CREATE, flags=flags, buffer=array("B", descriptor))[0]

    def load(self, cell: CellKey, images: Sequence[tuple[int, bytes]], flags: int = 0) -> None:
        """Stop the cell, and copy each image to its guest-physical address, in order."""
        copies = [(address, array("B", data)) for address, data in images]
        entries = [abi.PreloadImage.pack(*copy.buffer_info(), address) for address, copy in copies]
        self._command(abi.CMD_CELL_LOAD, cell, flags, array("B", b"".join(entries)))

    def start(self, cell: CellKey, flags: int = 0) -> None:
        self._command(abi.CMD_CELL_START, cell, flags)

    def destroy(self, cell: CellKey, flags: int = 0) -> None:
        self._command(abi.CMD_CELL_DESTROY, cell, flags)

    def info(self, cell: CellKey) -> CellInfo:
        return CellInfo(self._query(abi.CMD_CELL_INFO, cell, abi.CellInfo.size))

    def config(self, cell: CellKey) -> bytes:
        return self._query(abi.CMD_CELL_CONFIG, cell, QUERY_SIZE)

    def system_config(self) -> bytes:
        """Return the descriptor that the hypervisor was enabled with."""
        return self._query(abi.CMD_SYSTEM_CONFIG, abi.ROOT_CELL, QUERY_SIZE)

    def holdings(self, cell: CellKey) -> list[Holding]:
        data = self._query(abi.CMD_CELL_HOLDINGS, cell, QUERY_SIZE)
        return [Holding(*fields) for fields in abi.Holding.iter_unpack(data)]

    def elastic(self, cell: CellKey) -> ElasticInfo:
        return ElasticInfo(self._query(abi.CMD_CELL_ELASTIC, cell, abi.ElasticInfo.size))

    def set_memory(self, cell: CellKey, size: int) -> None:
        """Set how much of its pool the cell is to have. Its balloon does the rest."""
        self._command(abi.CMD_CELL_SET_MEMORY, cell, size=min(size, (1 << 64) - 1))

    def set_spare_limit(self, cell: CellKey, count: int) -> None:
        self._command(abi.CMD_CELL_SET_SPARES, cell, size=min(count, (1 << 64) - 1))

    def open_slot(self, cell: CellKey, slot: int) -> int:
        """Return a file descriptor for serving that virtio slot."""
        return self._command(abi.CMD_VIRTIO_SLOT, cell, position=slot)[2]

    def open_memory(self, cell: CellKey) -> int:
        """Return a file descriptor that maps what the cell shares, by the cell's addresses."""
        return self._command(abi.CMD_VIRTIO_MEMORY, cell)[2]

    def events(self, position: int) -> tuple[int, list[Event]]:
        """Return the events from that one on, and where they start: later if some are gone."""
        buffer = array("B", bytes(LONGEST_ANSWER))
        _, size, position = self._command(abi.CMD_EVENTS, buffer=buffer, position=position)
        return position, list(map(Event, abi.split(buffer[:size].tobytes(), abi.CellEvent.size)))

    def registers(self, cell: CellKey) -> list[Registers]:
        """A cell that runs is interrupted for them."""
        data = self._query(abi.CMD_CELL_REGISTERS, cell, LONGEST_ANSWER)
        return list(map(Registers, abi.split(data, abi.Registers.size)))

    def read_memory(self, cell: CellKey, address: int, size: int) -> bytes:
        """Return the cell's RAM at its own address, up to the first gap."""
        buffer = array("B", bytes(size))
        return buffer[: self._command(abi.CMD_CELL_READ, cell, 0, buffer, address)[1]].tobytes()

    def lock(self) -> None:
        self._command(abi.CMD_LOCK)

    def unlock(self, cell: CellKey) -> None:
        self._command(abi.CMD_CELL_UNLOCK, cell)

    def is_learning(self) -> bool:
        flags = self.system_config()[8:12]
        return bool(int.from_bytes(flags, "little") & abi.SYS_LEARN)

    def learned(self) -> list[Holding]:
        """Return the memory that root has got by using it, under abi.SYS_LEARN."""
        data = self._query(abi.CMD_LEARNED, abi.ROOT_CELL, QUERY_SIZE)
        return [Holding(*fields) for fields in abi.Holding.iter_unpack(data)]

    def read_log(self, cell: CellKey, position: int) -> tuple[int, bytes]:
        """Return a piece of the cell's log, and where it starts: here, or later if that is gone."""
        buffer = array("B", bytes(QUERY_SIZE))
        _, size, position = self._command(abi.CMD_CELL_LOG, cell, 0, buffer, position)
        return position, buffer[:size].tobytes()

    def send_input(self, cell: CellKey, data: bytes) -> int:
        """Offer bytes to the cell's emulated UART, and return how many it had room for."""
        return self._command(abi.CMD_CELL_INPUT, cell, 0, array("B", data))[1]

    def read_console(self) -> bytes:
        """Return what is new in the hypervisor's log, without waiting."""
        try:
            return os.read(self._fd, QUERY_SIZE)
        except (BlockingIOError, PermissionError) as error:
            from .diag import refusal

            name = "NOT_ENABLED" if error.errno == errno.EAGAIN else "LOG_FORBIDDEN"
            raise refusal(name) from None

    def _query(self, op: int, cell: CellKey, size: int) -> bytes:
        while True:
            buffer = array("B", bytes(size))
            size = self._command(op, cell, 0, buffer)[1]
            if size <= len(buffer):
                return buffer[:size].tobytes()

    def _command(
        self,
        op: int,
        cell: CellKey = 0,
        flags: int = 0,
        buffer: "array[int] | None" = None,
        position: int = 0,
        size: int = 0,
    ) -> tuple[int, int, int]:
        """Return the cell ID, size and position that the driver wrote back."""
        if isinstance(cell, bytes):
            key = (abi.CELL_ID_UNUSED, cell[: abi.CELL_ID_NAMELEN])
        else:
            # The driver would take a number beyond 31 bits for another; no cell has either ID.
            key = (cell if 0 <= cell < 1 << 31 else (1 << 31) - 1, b"")
        diag = array("B", bytes(abi.Diag.size))
        address, size = buffer.buffer_info() if buffer else (0, size)
        command = bytearray(
            abi.Command.pack(op, flags, *key, address, size, position, diag.buffer_info()[0])
        )
        # Past 1024 bytes, Python hands over the buffer itself, so a failure's fields come back too.
        command += bytes(1024)
        try:
            fcntl.ioctl(self._fd, abi.COMMAND, command)
        except OSError as error:
            from .diag import Refusal, explain

            failure = explain(error.errno or errno.EIO, diag.tobytes())
            if isinstance(failure, Refusal):
                failure.position = abi.Command.unpack_from(command)[6]
            raise failure from None
        _, _, cell_id, _, _, size, position, _ = abi.Command.unpack_from(command)
        return cell_id, size, position
