# SPDX-License-Identifier: GPL-2.0-only
"""make demo."""

import importlib
import pkgutil

from ci import demos
from ci.harness import HarnessError
from ci.harness.arch import Arch


def modules() -> dict[str, str]:
    """By the demo's name."""
    names = (module.name for module in pkgutil.iter_modules(demos.__path__))
    return {module.replace("_", "-"): module for module in names if not module.startswith("_")}


def run(name: str, arch: Arch) -> int:
    known = modules()
    if name not in known:
        raise HarnessError(f'there is no demo "{name}"; choose DEMO from: {", ".join(known)}')
    importlib.import_module(f"{demos.__name__}.{known[name]}").main(arch.name)
    return 0
