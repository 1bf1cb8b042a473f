# SPDX-License-Identifier: GPL-2.0-only
"""Managing the hypervisor from Python, and the `jailhouse` command.

The command's start time is mostly imports. What its common subcommands load therefore does without
argparse, dataclasses, enum, re and typing, each of which costs about as much as all the rest.
"""
