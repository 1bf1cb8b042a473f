# SPDX-License-Identifier: GPL-2.0-only
"""An enumeration of numbers that hardware may have more of."""

import enum


class ExtendedEnum(enum.IntEnum):
    """A number without a name gives a member too. As text, either is what C would call it."""

    @classmethod
    def _missing_(cls, value: object) -> "ExtendedEnum | None":
        if not isinstance(value, int):
            return None
        member = int.__new__(cls, value)
        member._name_, member._value_ = hex(value), value
        return member

    def __str__(self) -> str:
        is_named = self.name in type(self).__members__
        return f"{type(self).__name__}_{self.name}" if is_named else self.name
