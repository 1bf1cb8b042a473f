# SPDX-License-Identifier: GPL-2.0-only
"""C libraries, used through ctypes so that this package stays pure Python."""

import ctypes

from .failure import Failure


class LibraryMissing(Failure):
    pass


def load(soname: str, package: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(soname)
    except OSError:
        raise LibraryMissing(f"this needs {soname}; install it ({package} on Debian)") from None
