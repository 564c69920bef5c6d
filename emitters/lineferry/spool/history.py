"""Leaves the files that an earlier entry holds out of the next one.

A worker may have no disk that lasts, so the record of those files lies in the spool itself.
"""

import hashlib
import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import msgspec

from lineferry.config.recipe import Recipe
from lineferry.config.settings import Settings
from lineferry.model import MemoryRecord
from lineferry.sources.files import CONNECTION_OPTIONS, File, shown_path
from lineferry.sources.history import FileHistory, FoundFiles
from lineferry.sources.registry import source_of
from lineferry.spool.base import Spool, SpoolError
from lineferry.spool.packing import finder_for, listed_paths

R = TypeVar("R", bound=MemoryRecord)

log = logging.getLogger(__name__)


class SpoolMemory:
    """A memory kept in the spool. It never raises: what is forgotten is only sent twice."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool

    def recall(self, kind: type[R], key: str) -> R | None:
        try:
            data = self._spool.read_record(_name(key))
            return msgspec.json.decode(data, type=kind) if data else None
        except (SpoolError, msgspec.DecodeError) as error:
            log.info("Every file travels, as no record of earlier ones could be read. %s", error)
            return None

    def remember(self, key: str, record: MemoryRecord) -> None:
        with suppress(SpoolError):
            self._spool.write_record(_name(key), msgspec.json.encode(record))


class NewFiles:
    """A recipe with each glob over a history replaced by the files that were not yet sent."""

    def __init__(self, recipe: Recipe, spool: Spool, settings: Settings) -> None:
        self._recipe = recipe
        self._files: dict[str, list[File]] = {}
        self._histories: list[tuple[FileHistory, list[File]]] = []
        config, finder = recipe.source.config, finder_for(recipe)
        options = {name: value for name, value in config.items() if name not in CONNECTION_OPTIONS}
        blocks = [(each.name, each.config) for each in recipe.transformers or ()]
        source = msgspec.json.encode((options, recipe.pipeline_name), enc_hook=str).decode()
        for option in source_of(recipe.source).list_options:
            for path in listed_paths(config.get(option)):
                if finder.is_glob(path) and (matched := finder.find(path)):
                    key = f"{recipe.source.name} {recipe.pipeline_name} {path}"
                    setup = (source, repr(blocks), settings.naming)
                    history = FileHistory(SpoolMemory(spool), key, setup)
                    # A source needs a file, so with nothing new the last one travels again.
                    self._files[path] = history.unread(FoundFiles([], matched)) or matched[-1:]
                    self._histories.append((history, self._files[path]))

    def recipe(self, without: Collection[str] = ()) -> Recipe:
        config = dict(self._recipe.source.config)
        for option in config.keys() & source_of(self._recipe.source).list_options:
            names = (name for path in listed_paths(config[option]) for name in self._names(path))
            config[option] = [name for name in names if shown_path(name) not in without]
        return replace(self._recipe, source=replace(self._recipe.source, config=config))

    def note_sent(self, without: Collection[str]) -> None:
        for history, files in self._histories:
            for file in files:
                if file.name not in without:
                    history.note(file)
            history.save()

    def _names(self, path: str) -> list[str]:
        return [file.name for file in self._files[path]] if path in self._files else [path]


def _name(key: str) -> str:
    return f"{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:32]}.json"
