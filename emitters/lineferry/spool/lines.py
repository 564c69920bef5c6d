"""The lines of a spool's entry: OpenLineage events, and sources that operators left there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Raw, Struct

from lineferry.config.recipe import Block, Recipe
from lineferry.errors import InputError, StoreError
from lineferry.sources.files import decode_json
from lineferry.sources.openlineage.documents import decode_event
from lineferry.sources.openlineage.events import Event
from lineferry.sources.registry import find_source

_REMEDY = "Mend the line and move its file back into the spool."


class _SpooledBlock(Struct):
    type: str
    config: dict[str, Any] = {}


class SpooledSource(Struct):
    source: _SpooledBlock
    files: dict[str, Raw]
    pipeline_name: str | None = None
    transformers: list[_SpooledBlock] | None = None

    @contextmanager
    def unpacked(self, place: str) -> Iterator[Recipe]:
        """A recipe that reads the embedded files. Its variables were filled in by its writer."""
        kind = find_source(self.source.type)
        if kind is None or kind.packing is None:
            raise InputError(f"{place}: a source of this type cannot be spooled. {_REMEDY}")
        with TemporaryDirectory(prefix="lineferry-") as folder:
            paths = self._write_files(Path(folder))
            config = {
                option: _located(value, paths, f"{place}, {option}")
                if option in kind.path_options
                else value
                for option, value in self.source.config.items()
                if value is not None
            }
            transformers = [
                Block(each.type, each.config, place, f"transformers[{number}]")
                for number, each in enumerate(self.transformers or ())
            ]
            source = Block(self.source.type, config, place, "source")
            try:
                known = None if self.transformers is None else transformers
                yield Recipe(source, None, known, self.pipeline_name)
            except InputError as error:
                message = str(error)
                for name, path in paths.items():
                    message = message.replace(str(path), f"{place}, {name}")
                raise InputError(message) from error

    def _write_files(self, folder: Path) -> dict[str, Path]:
        paths = {name: folder / f"{number:04}.json" for number, name in enumerate(self.files)}
        try:
            for name, path in paths.items():
                path.write_bytes(self.files[name])
        except OSError as error:
            raise StoreError(
                f"{folder}: {error.strerror}. Free some space, or set TMPDIR."
            ) from error
        return paths


class _TimedLine(Struct, rename="camel"):
    event_time: Any = None


class _SourceLine(Struct):
    lineferry: SpooledSource


def decode_line(line: bytes, place: str) -> Event | SpooledSource:
    """Whatever has a time is an event, so nothing that the receiver accepts can be a source."""
    try:
        return decode_event(line, place, _REMEDY)
    except InputError:
        if b'"lineferry"' not in line:
            raise
        expected = "a spooled source"
        frame = decode_json(line, _TimedLine, name=place, expected=expected, remedy=_REMEDY)
        if frame.event_time is not None:
            raise
    return decode_json(line, _SourceLine, name=place, expected=expected, remedy=_REMEDY).lineferry


def _located(value: object, paths: dict[str, Path], place: str) -> object:
    if isinstance(value, list):
        return [_located(each, paths, place) for each in value]
    if not isinstance(value, str) or value not in paths:
        raise InputError(f"{place}: this names none of the line's `files`. {_REMEDY}")
    return str(paths[value])
