# SPDX-License-Identifier: GPL-2.0-only
"""What a subcommand's definition consists of, and the parser that follows one.

Jailhouse's grammar is beyond argparse, since an option can belong to the operand before it.
"""

import os
from collections.abc import Callable, Iterator, Sequence

from .. import abi

DIGITS = "0123456789abcdef"


class UsageError(Exception):
    pass


class Option:
    """`value` names its argument, if it takes one. The last spelling is the long one."""

    def __init__(self, spellings: str, summary: str, value: str = "") -> None:
        self.spellings = spellings.split()
        self.summary = summary
        self.value = value


class Operand:
    """`kind` is "file", "optional file", "cell", "images", or "files" for any number.

    What is no path has "word" in place of "file". `options` stand in for it or modify it.
    """

    def __init__(self, name: str, kind: str, summary: str, *options: Option) -> None:
        self.name = name
        self.kind = kind
        self.summary = summary
        self.options = options
        self.is_optional, self.repeats = kind.startswith("optional"), kind in ("files", "words")


class Command:
    """`handler` is MODULE.FUNCTION in this package; the function takes Arguments.

    `short_forms` admits -k2 and --init for -k 2 and --initrd, where Jailhouse's command does.
    Of several options that begin alike the first counts, so new ones go last.
    """

    def __init__(
        self,
        name: str,
        handler: str,
        summary: str,
        operands: Sequence[Operand] = (),
        options: Sequence[Option] = (),
        short_forms: bool = False,
    ) -> None:
        self.name = name
        self.words = name.split()
        self.summary = summary
        self.operands = operands
        self.options = options
        self.short_forms = short_forms
        self._handler = handler

    def all_options(self) -> list[Option]:
        return [*(option for item in self.operands for option in item.options), *self.options, HELP]

    def handler(self) -> Callable[["Arguments"], None]:
        module, _, name = self._handler.rpartition(".")
        namespace = vars(__import__(module, globals(), fromlist=[name], level=1))
        function: Callable[[Arguments], None] = namespace[name]
        return function


class Image:
    """A file or a string to load, as the command line gives it."""

    def __init__(self, text: str, is_string: bool) -> None:
        self.text = text
        self.is_string = is_string
        self.address: int | None = None
        self.raw = False


class Arguments:
    def __init__(self) -> None:
        self.cell: int | bytes = b""
        self.files: list[str] = []
        """And other words."""
        self.images: list[Image] = []
        self.options: dict[Option, str] = {}
        self.sequence: list[tuple[Option, str]] = []
        """The options in order, each as often as it was given."""


HELP = Option("-h --help", "print this help")
NAME = Option("--name", "the cell of that name, even if it looks like an ID or an option", "NAME")
STRING = Option("-s --string", "load TEXT and a NUL instead of a file", "TEXT")
ADDRESS = Option(
    "-a --address",
    "where the cell sees the image before it (default: 0; behind PMP, its entry)",
    "ADDRESS",
)
RAW = Option("--raw", "copy the file before it as it is, even if it is an ELF file")

CELL = Operand("CELL", "cell", "a cell's ID or name", NAME)
IMAGES = Operand("IMAGE", "images", "a flat binary or an ELF file", STRING, ADDRESS, RAW)


def c_integer(word: str) -> int | None:
    """The value of a non-negative integer as strtoul() reads it; anything huge becomes 2**64."""
    digits = word.lstrip(" \t\n\v\f\r").removeprefix("+").lower()
    base = 16 if digits.startswith("0x") else 8 if digits.startswith("0") else 10
    digits = digits.removeprefix("0x")
    if not digits or digits.strip(DIGITS[:base]):
        return None
    digits = digits.lstrip("0") or "0"
    return min(int(digits[:32], base), 1 << 64)


def parse(command: Command, words: Sequence[str]) -> Arguments | None:
    """Return None if the words ask for help."""
    arguments = Arguments()
    missing = list(command.operands)
    for option, value in _scan(command, words):
        if option is HELP:
            return None
        if option is ADDRESS or option is RAW:
            _modify_image(arguments, option, value)
        elif option is not None and option in command.options:
            arguments.options[option] = value
            arguments.sequence.append((option, value))
        elif missing and missing[0].repeats and option is None:
            arguments.files.append(value)
        elif missing and (option is None or option in missing[0].options):
            _take(arguments, missing.pop(0), option, value)
        elif arguments.images and option is not NAME:
            _take(arguments, IMAGES, option, value)
        elif option is STRING:
            raise UsageError("CELL comes before --string")
        else:
            raise UsageError(f'unexpected argument "{value}"')
    required = [each for each in missing if not (each.repeats or each.is_optional)]
    took_optional = any(each.is_optional and each not in missing for each in command.operands)
    if len(required) > took_optional:
        raise UsageError(f"{required[0].name} is missing")
    return arguments


def _scan(command: Command, words: Sequence[str]) -> Iterator[tuple[Option | None, str]]:
    """Yield each option with its value, and each other word with None."""
    options = {name: option for option in command.all_options() for name in option.spellings}
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=") if word.startswith("--") else (word, "", "")
        if command.short_forms and name not in options:
            name, equals, value = _spell_out(options, name, equals, value)
        option = options.get(name)
        if word == "--":
            yield from ((None, operand) for operand in rest)
        elif option is None:
            if word.startswith("-") and word != "-" and not word[1].isdigit():
                raise UsageError(f'unknown option "{name}"{_guess(name, options)}')
            yield None, word
        elif equals and not option.value:
            raise UsageError(f"{name} takes no value")
        elif equals or not option.value:
            yield option, value
        elif (following := next(rest, None)) is not None:
            yield option, following
        else:
            raise UsageError(f"{option.value} is missing after {name}")


def _guess(name: str, options: dict[str, Option]) -> str:
    import difflib

    close = difflib.get_close_matches(name.lower(), options, n=1, cutoff=0.8)
    return f'; did you mean "{close[0]}"?' if close else ""


def _spell_out(
    options: dict[str, Option], name: str, equals: str, value: str
) -> tuple[str, str, str]:
    if name[:2] in options:
        return name[:2], "=", name[2:].removeprefix("=")
    long = [known for known, option in options.items() if name[:2] == "--" and option is not HELP]
    matches = [known for known in long if known.startswith(name)]
    return matches[0] if matches and len(name) > 2 else name, equals, value


def _take(arguments: Arguments, operand: Operand, option: Option | None, word: str) -> None:
    if operand is CELL:
        number = None if option is NAME else c_integer(word)
        if number is not None and number >= 1 << 31:
            raise UsageError(f"ID {word} is out of range; if it is a name, put --name before it")
        arguments.cell = os.fsencode(word)[: abi.CELL_ID_NAMELEN] if number is None else number
    elif operand is IMAGES:
        arguments.images.append(Image(word, is_string=option is STRING))
    else:
        arguments.files.append(word)


def _modify_image(arguments: Arguments, option: Option, word: str) -> None:
    if not arguments.images:
        raise UsageError(f"{option.spellings[-1]} comes after the image that it applies to")
    image = arguments.images[-1]
    if option is RAW:
        image.raw = True
        return
    if image.address is not None:
        raise UsageError(f'"{image.text}" has two addresses')
    image.address = c_integer(word)
    if image.address is None:
        raise UsageError(f'the address "{word}" is not a number such as 0x1000 or 4096')
    if image.address >= 1 << 64:
        raise UsageError(f"the address {word} does not fit in 64 bits")
