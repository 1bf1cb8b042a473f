# SPDX-License-Identifier: GPL-2.0-only
"""How a subcommand fails."""


class Failure(Exception):
    """Its text is the line for the user: the place, the problem, and after a semicolon the fix."""


class About:
    """A `with` block in which failures, and the driver's refusals, concern this file."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Failure | OSError):
            from .report import describe

            raise Failure(f"{self._path or repr('')}: {describe(error)}") from None
