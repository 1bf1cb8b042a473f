# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse cell list`. It reads sysfs, so any user can run it."""

from .. import sysfs
from . import terminal
from .commands import JSON
from .grammar import Arguments
from .wording import json_name, number_list, paint_state

COLUMNS = {"ID": 8, "Name": 24, "State": 18, "Assigned CPUs": 24, "Failed CPUs": 24}


class Row:
    def __init__(self, cell: sysfs.Cell) -> None:
        self.id = cell.id
        self.name = cell.name
        self.state = cell.attribute("state")
        self.cpus = cell.cpus()
        self.failed_cpus = cell.cpus("cpus_failed_list")

    def json(self) -> dict[str, object]:
        return {**vars(self), "name": json_name(self.name)}

    def text(self) -> str:
        name = terminal.escape(terminal.decode(self.name))
        cpus = (number_list(self.cpus), number_list(self.failed_cpus))
        fields = _pad([str(self.id), name, self.state, *cpus])
        fields[2] = fields[2].replace(self.state, paint_state(self.state))
        return "".join(fields)


def list_cells(arguments: Arguments) -> None:
    rows = []
    for cell in sysfs.cells():
        try:
            rows.append(Row(cell))
        except OSError as error:
            if error.errno not in sysfs.GONE:
                raise
    if JSON in arguments.options:
        terminal.write_json([row.json() for row in rows])
    elif rows:
        rows.sort(key=lambda row: str(row.id))  # as text, like Jailhouse: 1, 10, 2
        header = terminal.paint("".join(_pad(list(COLUMNS))), terminal.BOLD)
        terminal.write("".join(f"{line}\n" for line in (header, *(row.text() for row in rows))))


def _pad(fields: list[str]) -> list[str]:
    """A value that overflows its column is still followed by a space."""
    return [f"{field} ".ljust(width) for field, width in zip(fields, COLUMNS.values(), strict=True)]
