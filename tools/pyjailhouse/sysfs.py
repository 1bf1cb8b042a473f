# SPDX-License-Identifier: GPL-2.0-only
"""What /sys/devices/jailhouse tells any user. A cell may vanish between any two reads."""

import errno
import os

ROOT = "/sys/devices/jailhouse"
GONE = (errno.ENOENT, errno.ENODEV)


class Cell:
    def __init__(self, cell_id: int) -> None:
        self.id = cell_id
        self._directory = f"{ROOT}/cells/{cell_id}"
        self.name = _read(f"{self._directory}/name")

    def attribute(self, name: str) -> str:
        return _read(f"{self._directory}/{name}").decode()

    def cpus(self, attribute: str = "cpus_assigned_list") -> list[int]:
        runs = [run.split("-") for run in self.attribute(attribute).split(",") if run]
        return [cpu for run in runs for cpu in range(int(run[0]), int(run[-1]) + 1)]

    def counters(self, cpu: int | None = None) -> dict[str, int]:
        """The exit counters of one CPU, or their sums."""
        path = "statistics" if cpu is None else f"statistics/cpu{cpu}"
        names = sorted(os.listdir(f"{self._directory}/{path}"))
        return {n: int(self.attribute(f"{path}/{n}")) for n in names if n.startswith("vmexits_")}


def loaded() -> bool:
    return os.path.isdir(ROOT)


def taken_ram() -> list[tuple[int, int]]:
    """The (start, size) of each piece of RAM that was taken from Linux, by address."""
    try:
        lines = _read(f"{ROOT}/taken_ram").split()
    except FileNotFoundError:
        return []
    ranges = sorted([int(end, 16) for end in line.split(b"-")] for line in lines)
    return [(first, last + 1 - first) for first, last in ranges]


def cells() -> list[Cell]:
    """The cells, by ID; none if the driver is not loaded."""
    try:
        ids = sorted(map(int, os.listdir(f"{ROOT}/cells")))
    except FileNotFoundError:
        return []
    found = []
    for cell_id in ids:
        try:
            found.append(Cell(cell_id))
        except OSError as error:
            if error.errno not in GONE:
                raise
    return found


def _read(path: str) -> bytes:
    fd = os.open(path, os.O_RDONLY)
    try:
        return os.read(fd, 4096).removesuffix(b"\n")
    finally:
        os.close(fd)
