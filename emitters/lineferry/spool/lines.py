"""The lines of a spool's entry: OpenLineage events, and sources that operators left there."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from msgspec import Struct

from lineferry.config.recipe import Block, Recipe
from lineferry.errors import InputError
from lineferry.sources.files import decode_json
from lineferry.sources.files.embedded import EmbeddedFiles
from lineferry.sources.openlineage.documents import decode_event
from lineferry.sources.openlineage.events import Event
from lineferry.sources.registry import find_source
from lineferry.spool.packing import listed_paths

_REMEDY = "Mend the line and move its file back into the spool."


class _SpooledBlock(Struct):
    type: str
    config: dict[str, Any] = {}


class SpooledSource(EmbeddedFiles, kw_only=True):
    """A source whose path options name the files that travel with it."""

    source: _SpooledBlock
    pipeline_name: str | None = None
    transformers: list[_SpooledBlock] | None = None
    recipe: str | None = None
    """What messages call the recipe."""

    @contextmanager
    def unpacked(self, place: str) -> Iterator[Recipe]:
        """A recipe that can read only the embedded files. Its writer filled in its variables."""
        kind = find_source(self.source.type)
        if kind is None or kind.packing is None:
            raise InputError(f"{place}: a source of this type cannot be spooled. {_REMEDY}")
        config = {name: value for name, value in self.source.config.items() if value is not None}
        for option in kind.path_options:
            if not all(map(self.has, listed_paths(config.get(option)))):
                raise InputError(
                    f"{place}, {option}: this names none of the line's `files`. {_REMEDY}"
                )
        file = self.recipe or place
        transformers = [
            Block(each.type, each.config, file, f"transformers[{number}]")
            for number, each in enumerate(self.transformers or ())
        ]
        source = Block(self.source.type, config, file, "source")
        known = None if self.transformers is None else transformers
        with self.in_place_of_all_others():
            yield Recipe(source, None, known, self.pipeline_name)


class _TimedLine(Struct, rename="camel"):
    event_time: Any = None


class SourceLine(_TimedLine, kw_only=True):
    lineferry: SpooledSource


def decode_line(line: bytes, place: str) -> Event | SpooledSource:
    """A line's event or source. Whatever has a time is an event, so no event can be a source."""
    decode = partial(decode_json, line, name=place, expected="a spooled source", remedy=_REMEDY)
    if line.startswith(b'{"lineferry":'):  # As we write it. It may be too large to read twice.
        with suppress(InputError):
            if (found := decode(SourceLine)).event_time is None:
                return found.lineferry
    try:
        return decode_event(line, place, _REMEDY)
    except InputError:
        if b'"lineferry"' not in line or decode(_TimedLine).event_time is not None:
            raise
    return decode(SourceLine).lineferry
