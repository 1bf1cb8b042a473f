# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse cell stats`. It reads sysfs, so any user can run it."""

import os

from .. import sysfs
from . import terminal
from .commands import JSON
from .failure import Failure
from .grammar import Arguments
from .wording import json_name, table


def stats(arguments: Arguments) -> None:
    cell = _find(arguments.cell)
    try:
        if JSON in arguments.options:
            terminal.write_json(_to_json(cell))
        elif not _watch(cell):
            terminal.write("".join(f"{line}\n" for line in _to_lines(cell)))
    except OSError as error:
        if error.errno not in sysfs.GONE:
            raise
        raise Failure(f'cell "{terminal.decode(cell.name)}" has been destroyed') from None


def _find(key: int | bytes) -> sysfs.Cell:
    cells = sysfs.cells()
    for cell in cells:
        if key in (cell.id, cell.name):
            return cell
    if not sysfs.loaded():
        raise Failure(f'there is no {sysfs.ROOT}; load the driver with "modprobe jailhouse"')

    from ..diag import refusal

    if not cells:
        raise refusal("NOT_ENABLED")
    if isinstance(key, int):
        raise refusal("NO_SUCH_CELL", key)
    raise refusal("NO_SUCH_NAME", cell=key)


def _watch(cell: sysfs.Cell) -> bool:
    """Run the full-screen view, if there is a terminal that can show it and end it."""
    if not (os.isatty(0) and os.isatty(terminal.STDOUT)):
        return False
    try:
        from . import stats_view
    except ImportError:  # small systems leave out curses
        return False
    return stats_view.watch(cell)


def _per_cpu(cell: sysfs.Cell) -> dict[int, dict[str, int]]:
    found = {}
    for cpu in cell.cpus():
        try:
            found[cpu] = cell.counters(cpu)
        except OSError as error:
            if error.errno not in sysfs.GONE:  # or the CPU has just moved to another cell
                raise
    return found


def _to_json(cell: sysfs.Cell) -> dict[str, object]:
    cpus = [{"cpu": cpu, "counters": counters} for cpu, counters in _per_cpu(cell).items()]
    return {"id": cell.id, "name": json_name(cell.name), "counters": cell.counters(), "cpus": cpus}


def _to_lines(cell: sysfs.Cell) -> list[str]:
    cpus = _per_cpu(cell)
    rows = [["COUNTER", "SUM", *(f"CPU{cpu}" for cpu in cpus)]]
    for name, total in sorted(cell.counters().items(), key=lambda item: -item[1]):
        rows.append([name, str(total), *(str(one.get(name, 0)) for one in cpus.values())])
    return table(rows, "<>" + ">" * len(cpus))
