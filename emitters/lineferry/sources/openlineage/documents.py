"""Finds the events in a file: JSON Lines, a JSON array or one object."""

import io
from collections.abc import Iterator
from itertools import islice

import msgspec

from lineferry.errors import InputError
from lineferry.sources.files import as_utf8, decode_json
from lineferry.sources.openlineage.events import Event
from lineferry.summary import Progress, no_progress

_EXPECTED = "an OpenLineage event"
_REMEDY = "Mend or remove it; events go one to a line, or in one JSON array."


def read_events(data: bytes, name: str, progress: Progress = no_progress) -> Iterator[Event]:
    done = 0
    for place, document in split_documents(data, name):
        progress("Reading events, in kB", done // 1000, len(data) // 1000)
        done += len(document)
        yield decode_event(document, place)


def decode_event(document: bytes, place: str, remedy: str = _REMEDY) -> Event:
    return decode_json(document, Event, name=place, expected=_EXPECTED, remedy=remedy)


def split_documents(data: bytes, name: str) -> Iterator[tuple[str, bytes]]:
    """Each JSON object's text, after the words that tell a person where it is."""
    data = as_utf8(data, name)
    if not data or data.isspace():
        raise InputError(f"{name} is empty. Check that the producer writes its events there.")
    first = [line for _, line in islice(_lines(data), 2)]
    # No line of an indented document both opens and closes at the margin.
    if not any(map(_is_whole, first)) or _is_open_array(first[0]):
        yield from _items(data, name)
        return
    for number, line in _lines(data):
        yield from _items(line, f"{name}, line {number}")


def _lines(data: bytes) -> Iterator[tuple[int, bytes]]:
    lines = (line for piece in io.BytesIO(data) for line in piece.splitlines())
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def _is_whole(line: bytes) -> bool:
    return line[:1] + line.rstrip()[-1:] in (b"{}", b"[]")


def _is_open_array(line: bytes) -> bool:
    return line.lstrip().startswith(b"[") and not line.rstrip().endswith(b"]")


def _items(text: bytes, place: str) -> Iterator[tuple[str, bytes]]:
    if not text.lstrip().startswith(b"["):
        yield place, text
        return
    items = decode_json(text, list[msgspec.Raw], name=place, expected=_EXPECTED, remedy=_REMEDY)
    for number, item in enumerate(items, 1):
        yield f"{place}, event {number}", bytes(item)
