# SPDX-License-Identifier: GPL-2.0-only
"""Where the command finds what was installed with it."""

import os
import sys

from ..driver import ARCH

LIBEXEC = ["/usr/local/libexec", "/usr/libexec", "/usr/lib"]
"""The launcher puts the one that it was installed for first."""


def own_directory() -> str:
    return os.path.dirname(os.path.realpath(sys.argv[0]))


def helper_directories(arch: str = "") -> list[str]:
    """Beside the command, in a checkout that was built in place, or in the system."""
    prefix = os.path.dirname(own_directory())
    arch = arch or ARCH
    paths = ("libexec/jailhouse", f"inmates/tools/{arch}", "tools/device")
    nearby = [f"{prefix}/{path}" for path in paths]
    return [*nearby, *(f"{directory}/jailhouse" for directory in LIBEXEC)]
