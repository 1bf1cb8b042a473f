# SPDX-License-Identifier: GPL-2.0-only
"""A TOML file, and the lines of its keys."""

import bisect
import codecs
import re
import sys
from contextlib import suppress
from typing import Any

from ..failure import About, Failure
from ..files import open_source

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

LARGEST = 64 << 10
LONGEST_VALUE = 100
"""In lines. Within a longer one, a mistake's line may be a little off."""
HINTS = (
    (r"\r.", "save the file with LF or CRLF line ends"),
    (r"^\s*```", "remove this line, which is Markdown"),
    (r"""^[^"'#]*[\xa0\u2000-\u200d\u202f\ufeff]""", "retype the line: it has an unusual space"),
    (r"[\u201c\u201d\u2018\u2019]", 'use plain quotes, as in "text"'),
    (r"^\s*\[cell\]", "begin each cell with [[cell]]"),
    (r"^[^=]*=\s*(True|False|TRUE|FALSE|yes|no)\b", "write true or false"),
    (r'^[^"]*"[^"]*$', "end the text with a quote"),
    (r"""^[^=]*=\s*[^\s"'\[{]""", 'put text, sizes and CPU lists in quotes, as in "16M"'),
    (r'"[^"]*\\', "put text that has a backslash in 'single quotes'"),
    (r"^\s*[\w-]+\s*:", "write key = value"),
)

Keys = tuple[str | int, ...]


class Document:
    def __init__(self, path: str) -> None:
        self.path = path
        with About(path):
            source = open_source(path, LARGEST, may_be_empty=True)
            if source.size > LARGEST:
                raise Failure(f"it has {source.size} bytes, and may have {LARGEST}; split it")
        data = source.read(0, LARGEST).removeprefix(codecs.BOM_UTF8)
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise Failure(f"{path}:{line}: this is not text in UTF-8; save it so") from None
        self._lines = text.split("\n")
        try:
            self.content: dict[str, Any] = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise self._syntax_error(str(error)) from None

    def _syntax_error(self, message: str) -> Failure:
        problem, _, place = message.partition(" (at ")
        if found := re.match(r"line (\d+)", place):
            line = int(found[1])
        else:
            line = self._last_sound_line() + 1
        text = self._lines[line - 1]
        fix = next((fix for pattern, fix in HINTS if re.search(pattern, text)), "correct the TOML")
        if "overwrite" in problem and "[cell]" not in text:
            problem, fix = "this key is set twice", "remove one, or begin a new cell with [[cell]]"
        return Failure(f"{self.path}:{line}: {problem[0].lower()}{problem[1:]}; {fix}")

    def _last_sound_line(self) -> int:
        counts = range(len(self._lines) - 1, -1, -1)[:LONGEST_VALUE]
        return next((n for n in counts if self._parse(n, [""]) is not None), counts[0])

    def _parse(self, count: int, endings: list[str]) -> dict[str, Any] | None:
        for ending in endings:
            with suppress(ValueError, RecursionError):
                return tomllib.loads("\n".join([*self._lines[:count], ending]))
        return None

    def line_of(self, keys: Keys) -> int:
        """The parser does not tell, so this finds how many lines it takes for the key to exist."""

        def exists(count: int) -> bool:
            counts = range(count, -1, -1)[:LONGEST_VALUE]
            attempts = (self._parse(n, ["", "]", '"""', "'''"]) for n in counts)
            value: Any = next((content for content in attempts if content is not None), {})
            try:
                for key in keys:
                    value = value[key]
            except LookupError:
                return False
            return True

        return max(bisect.bisect_left(range(len(self._lines)), True, key=exists), 1)
