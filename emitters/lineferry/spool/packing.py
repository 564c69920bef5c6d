"""Packs a recipe's source and its files into one line of the spool."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from lineferry.config.recipe import Recipe
from lineferry.errors import InputError
from lineferry.sources import Packing
from lineferry.sources.files import CONNECTION_OPTIONS, File, Finder, finder_of, shown_path
from lineferry.sources.registry import find_source, plain_name, source_of


def can_be_packed(recipe: Recipe) -> bool:
    source = find_source(recipe.source.name)
    if source and source.download:
        return True
    return bool(source and source.packing and source.packing.accepts(recipe.source.config))


def pack(recipe: Recipe) -> bytes:
    return packed(recipe)[0]


def packed(recipe: Recipe) -> tuple[bytes, bool]:
    """The line, and whether every file was there and could be read.

    The line tells of those that were not, so its reader says what a run on this machine would.
    """
    source = source_of(recipe.source)
    if source.packing is None:
        raise recipe.source.error("a source of this type must be ingested where the store is.")
    config = msgspec.to_builtins(recipe.source.config, enc_hook=str)
    # Files in buckets and on the web are embedded too, so no credentials need to travel.
    config = {name: value for name, value in config.items() if name not in CONNECTION_OPTIONS}
    packer = _FilePacker(finder_for(recipe), source.packing)
    for option in source.path_options:
        if paths := listed_paths(config.get(option)):
            shown = [packer.add(path, option) for path in paths]
            config[option] = shown if isinstance(config[option], list) else shown[0]
    about = {name: value for name, value in vars(packer.notes).items() if value}
    about |= {"pipeline_name": recipe.pipeline_name, "recipe": recipe.source.file}
    if recipe.transformers is not None:
        about["transformers"] = [{"type": t.name, "config": t.config} for t in recipe.transformers]
    name, config = plain_name(recipe.source.name), source.packing.config(config)
    try:
        line = source_line(name, config, packer.files, **about)
    except TypeError:
        raise recipe.source.error(
            "only plain values can travel. Take Python objects out."
        ) from None
    return line, not packer.notes.unreadable and all(packer.notes.found.values())


@dataclass
class _FileNotes:
    """The fields of `EmbeddedFiles` beside the files."""

    unreadable: dict[str, str] = field(default_factory=dict)
    found: dict[str, list[str]] = field(default_factory=dict)
    globs: list[str] = field(default_factory=list)


class _FilePacker:
    def __init__(self, finder: Finder, packing: Packing) -> None:
        self._finder = finder
        self._packing = packing
        self.files: dict[str, Any] = {}
        self.notes = _FileNotes()

    def add(self, path: str, option: str) -> str:
        """Embed the files behind a path, and return the path without any signature."""
        files, shown = self._finder.find(path), shown_path(path)
        if (names := [file.name for file in files]) != [shown]:
            self.notes.found[shown] = names
        for file in files:
            self._embed(file, option)
        if self._finder.is_glob(path):
            self.notes.globs.append(path)
            for name, other in self._packing.beside.get(option, {}).items():
                for folder in map(posixpath.dirname, names):
                    for file in self._finder.find(posixpath.join(folder, name)):
                        self._embed(file, other)
        return shown

    def _embed(self, file: File, option: str) -> None:
        try:
            self.files[file.name] = self._packing.content(file, option)
        except InputError as error:
            self.notes.unreadable[file.name] = str(error)


def source_line(
    name: str, config: Mapping[str, Any], files: Mapping[str, Any], **about: Any
) -> bytes:
    """The line for a source whose path options name the keys of `files`."""
    source = {"type": name, "config": config}
    return msgspec.json.encode({"lineferry": {"source": source, "files": files, **about}})


def finder_for(recipe: Recipe) -> Finder:
    return finder_of(recipe.source.config, recipe.source.file)


def listed_paths(paths: Any) -> list[str]:
    return [str(path) for path in (paths if isinstance(paths, list) else [paths]) if path]
