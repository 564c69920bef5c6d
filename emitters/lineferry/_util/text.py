"""Makes counts and other people's text fit to show."""

import re
import unicodedata

LONGEST_MESSAGE = 4000
"""How much is kept of a tool's message about a check or a run."""

# Those from U+2028 on break a line, or make a terminal show what follows in another order.
_CONTROL_CHARACTERS = dict.fromkeys(
    [*range(32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A)], " "
)
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
# The zero-width joiner, skin tones, the tags of a flag, and the later letters of a Korean syllable.
_JOINS_WHAT_PRECEDES = re.compile(
    r"[\u200d\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f\u1160-\u11ff]"
)
_FLAG_LETTERS = "".join(map(chr, range(0x1F1E6, 0x1F200)))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def plain(text: str) -> str:
    """The text with its spacing, but unable to steer a terminal."""
    return text.translate(_CONTROL_CHARACTERS)


def one_line(text: str, longest: int = 500) -> str:
    return shortened(_UNPRINTABLE.sub(" ", text).strip(), longest)


def lines_of(text: str, longest: int = LONGEST_MESSAGE, most: int | None = None) -> list[str]:
    """The lines that are not empty, made `plain`, with `longest` characters in all."""
    lines = [plain(each).rstrip() for each in shortened(text.strip(), longest).splitlines()]
    lines = list(filter(None, lines))
    return [*lines[: most - 1], f"{lines[most - 1]} …"] if most and lines[most:] else lines


def shortened(text: str, longest: int = LONGEST_MESSAGE) -> str:
    """At most `longest` characters, ending in … if it was cut. An emoji or an accent stays whole.

    >>> shortened("ok 👍🏽 yes", 5)
    'ok …'
    """
    if len(text) <= longest:
        return text
    end = longest - 1
    while end > 0 and _is_within_a_symbol(text, end):
        end -= 1
    return f"{text[:end]}…"


def _is_within_a_symbol(text: str, position: int) -> bool:
    before, character = text[:position], text[position]
    if character in _FLAG_LETTERS:
        return (len(before) - len(before.rstrip(_FLAG_LETTERS))) % 2 == 1
    is_mark = unicodedata.category(character).startswith("M")
    return is_mark or before.endswith("\u200d") or bool(_JOINS_WHAT_PRECEDES.match(character))
