# SPDX-License-Identifier: GPL-2.0-only
"""The rows: those of arm64 that the port has targets for, and a disk in RAM."""

from dataclasses import replace

from ci.compare import workloads as common
from ci.compare.parsers import Run
from ci.compare.workloads import Kind, Row, Workload
from ci.harness import HarnessError
from ci.iobench import jobs

WALL_RUNS = 50
DISK = "/tmp/disk"
"""A guest has a link to its device there, and the board's own Linux the file behind that."""
COPY = "lmdd if=source"
FIND_DISK = f"[ -e {DISK} ] || {{ modprobe -a virtio_mmio virtio_blk; ln -s /dev/vda {DISK}; }}"


def _on_disk(job: jobs.Job) -> Workload:
    def parse(text: str) -> Run:
        try:
            return Run(round(job.parse(text.replace("\n", "")).megabytes_per_second, 1))
        except (ValueError, KeyError):
            raise HarnessError(f"`{job.command}` has failed:\n{text}") from None

    name = "-".join(job.title.lower().replace(",", "").split())
    script = f"{FIND_DISK}\n{job.command} --output=report\n{common.SHOW_REPORT}"
    row = Row(name, job.title, "MB/s", parse, Kind.DISK)
    return Workload(script, [row], quick=job.is_quick)


def _of(kind: Kind) -> list[Workload]:
    return [each for each in common.WORKLOADS if each.rows[0].kind is kind]


def _steadied(workload: Workload) -> Workload:
    """As an ordinary task, some runs of the copy take 3 ms more here, also with no hypervisor."""
    return replace(workload, script=workload.script.replace(COPY, f"{common.IN_ORDER} {COPY}"))


WORKLOADS = (
    *(each for each in _of(Kind.WAKE_UP) if each.quick),
    replace(common.IPI, rows=common.IPI.rows[:1]),
    *map(_steadied, _of(Kind.THROUGHPUT)),
    *map(_on_disk, jobs.fio(DISK, "Disk")),
    *(replace(each, runs=WALL_RUNS) for each in _of(Kind.VARIANCE)),
)
ROWS = {row.name: row for workload in WORKLOADS for row in workload.rows}
RESTART_BOOT_HART = "restart-boot-hart"
JOBS = {
    **{each.name: each.job for each in WORKLOADS},
    common.SETTLE: common.JOBS[common.SETTLE],
    RESTART_BOOT_HART: "for on in 0 1; do echo $on >/sys/devices/system/cpu/cpu0/online; done\n",
}
