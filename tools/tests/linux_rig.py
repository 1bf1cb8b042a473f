# SPDX-License-Identifier: GPL-2.0-only
"""Runs `cell linux` on sample files, which a test may replace."""

import functools
import shlex

from ci import descriptors as d

from . import linux_samples as samples

compiled = functools.cache(samples.dtb)


class Rig:
    def __init__(self, jailhouse, directory):
        self.jailhouse, self.directory = jailhouse, directory
        self.tree = samples.TreeFile(directory / "out")
        self.put(config=samples.cell(), Image=samples.image(), initrd=samples.cpio())
        self.put(own=compiled(samples.MINIMAL_TREE), board=compiled(samples.BOARD))
        self.put(system=d.LINKED_SYSTEM, loader=b"loader")

    def put(self, **files):
        for name, data in files.items():
            (self.directory / name).write_bytes(bytes(data))

    def get(self, name):
        return (self.directory / name).read_bytes()

    def run(self, options, *more):
        return self.jailhouse("cell", "linux", "config", "Image", *shlex.split(options), *more)

    def addresses(self, options=""):
        """Where the commands of -w put each file."""
        outcome = self.run(f"-d own -i initrd -w out --loader loader {options}")
        assert (outcome.status, outcome.stderr) == (0, "")
        words = shlex.split(outcome.stdout.splitlines()[1])
        return {words[n - 1]: int(words[n + 1], 16) for n, word in enumerate(words) if word == "-a"}

    def refusal(self, options="-d own -i initrd"):
        outcome = self.run(f"{options} -w out")
        assert outcome.stdout == ""
        assert not self.tree.path.exists()
        assert "; " in outcome.error
        return outcome.error

    def generate(self, config, options=""):
        """Return the warnings."""
        self.put(config=config)
        outcome = self.run(f"--board-dtb board --sysconfig system -w out {options}")
        assert outcome.status == 0, outcome.stderr
        return [line.removeprefix("jailhouse: warning: ") for line in outcome.stderr.splitlines()]
