# SPDX-License-Identifier: GPL-2.0-only
"""Help texts, from the definitions in commands.py."""

from collections.abc import Sequence

from .commands import COMMANDS
from .grammar import CELL, IMAGES, Command, Operand, Option

OPERAND_SYNTAX = {
    CELL: "{ID | [--name] NAME}",
    IMAGES: "{IMAGE [--raw] | -s TEXT} [-a ADDRESS] ...",
}
MOST_OPTIONS_LISTED = 4
SYNONYMS = {"stop": "cell shutdown", "delete": "cell destroy", "log": "cell console"}


def _syntax(operand: Operand) -> str:
    if operand.repeats:
        return f"[{operand.name}]..."
    return f"[{operand.name}]" if operand.is_optional else operand.name


def synopsis(command: Command) -> str:
    operands = [OPERAND_SYNTAX.get(each) or _syntax(each) for each in command.operands]
    options = [f"[{_spell(option, ' | ')}]" for option in command.options]
    if len(options) > MOST_OPTIONS_LISTED:
        options = ["[OPTION]..."]
    return " ".join([command.name, *operands, *options])


def overview(commands: Sequence[Command]) -> str:
    return "".join(
        [
            "Usage: jailhouse {COMMAND | --help | --version}\n\nAvailable commands:\n",
            *(f"   {synopsis(command)}\n        {command.summary}\n" for command in commands),
            '\n"jailhouse COMMAND --help" explains a command\'s options.\n',
        ]
    )


def rows(command: Command) -> list[tuple[str, str]]:
    operands = {operand.name: operand.summary for operand in command.operands}
    options = [(_spell(option, ", "), option.summary) for option in command.all_options()]
    return [*operands.items(), *options]


def details(command: Command) -> str:
    width = max(len(term) for term, _ in rows(command))
    return "".join(
        [
            f"Usage: jailhouse {synopsis(command)}\n\n",
            f"{command.summary[0].upper()}{command.summary[1:]}.\n\n",
            *(f"  {term:{width}}  {summary}\n" for term, summary in rows(command)),
        ]
    )


def no_such_command(words: Sequence[str], known: int) -> str:
    """Say what is wrong with the word that follows the `known` ones."""
    if len(words) == known:
        return f'a command is missing after "{" ".join(["jailhouse", *words])}"'
    if words[0] == "--version":
        return "--version takes no arguments"
    if words[known].startswith("-"):
        return f'expected a command, not "{words[known]}"; options come after the command'

    import difflib

    typed = " ".join(words[: known + 1])
    prefix = "".join(f"{word} " for word in words[:known])
    names = {c.name.removeprefix(prefix): c.name for c in COMMANDS if c.name.startswith(prefix)}
    names = {c.words[-1]: c.name for c in COMMANDS} | names
    names = {alias: name for alias, name in SYNONYMS.items() if name.startswith(prefix)} | names
    close = difflib.get_close_matches(words[known].lower(), names, n=1, cutoff=0.7)
    hint = f'did you mean "{names[close[0]]}"?' if close else 'see "jailhouse --help"'
    return f'unknown command "{typed}"; {hint}'


def _spell(option: Option, separator: str) -> str:
    return f"{separator.join(option.spellings)} {option.value}".rstrip()
