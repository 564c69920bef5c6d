"""Makes counts and other people's text fit to show."""

import re

# Those from U+2028 on break a line, or make a terminal show what follows in another order.
_CONTROL_CHARACTERS = dict.fromkeys(
    [*range(32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A)], " "
)
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def plain(text: str) -> str:
    """The text with its spacing, but unable to steer a terminal."""
    return text.translate(_CONTROL_CHARACTERS)


def one_line(text: str, longest: int = 500) -> str:
    line = _UNPRINTABLE.sub(" ", text).strip()
    return line if len(line) <= longest else f"{line[: longest - 1]}…"
