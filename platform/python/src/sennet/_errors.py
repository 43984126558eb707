"""Sennet's errors, and the checks of arguments that several modules share."""

import enum
from collections.abc import Sequence


class ErrorCode(enum.IntEnum):
    """What kind of error it is. Later releases may append codes."""

    INVALID_ARGUMENT = 1
    IO = 2
    INVALID_MODEL = 3
    UNSUPPORTED = 4
    INVALID_INPUT = 5
    OUT_OF_MEMORY = 6
    LIMIT_EXCEEDED = 7
    CANCELLED = 8


class SennetError(Exception):
    """A call that Sennet refused or could not finish. The wording of messages may change between releases."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message, code)  # Both, so that it survives pickling between processes.
        self.code = ErrorCode(code)

    def __str__(self) -> str:
        return str(self.args[0])


def number_of(option: str, choice: str, choices: Sequence[str]) -> int:
    """The value of the C++ enumerator, given all their names in order."""
    if choice not in choices:
        raise SennetError(f"{option} is {choice!r}, expected one of {quoted(choices)}", ErrorCode.INVALID_ARGUMENT)
    return choices.index(choice)


def quoted(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))
