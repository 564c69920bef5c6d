"""Packs a recipe's source and its files into one line of the spool."""

from collections.abc import Mapping
from typing import Any

import msgspec

from lineferry.config.documents import parse_options
from lineferry.config.recipe import Recipe
from lineferry.sources.files import AwsConnection, Finder
from lineferry.sources.registry import find_source, plain_name, source_of


def can_travel(recipe: Recipe) -> bool:
    source = find_source(recipe.source.name)
    return bool(source and source.packing and source.packing.accepts(recipe.source.config))


def pack(recipe: Recipe) -> bytes:
    """`recipe` can travel."""
    source, config = source_of(recipe.source), dict(recipe.source.config)
    assert source.packing is not None
    # Files on S3 are embedded too, so no credentials need to travel.
    config.pop("aws_connection", None)
    finder = finder_for(recipe)
    files: dict[str, Any] = {}
    for option in source.path_options:
        paths = listed_paths(config.pop(option, None))
        found = [file for path in paths for file in finder.find(path)]
        embedded = {
            f"{option}[{number}]": source.packing.content(file, option)
            for number, file in enumerate(found)
        }
        if names := list(embedded):
            config[option] = names if option in source.list_options else names[0]
        files |= embedded
    about: dict[str, Any] = {"pipeline_name": recipe.pipeline_name}
    if recipe.transformers is not None:
        about["transformers"] = [{"type": t.name, "config": t.config} for t in recipe.transformers]
    name = plain_name(recipe.source.name)
    return source_line(name, source.packing.config(config), files, **about)


def source_line(
    name: str, config: Mapping[str, Any], files: Mapping[str, Any], **about: Any
) -> bytes:
    """The line for a source whose path options name the keys of `files`."""
    source = {"type": name, "config": config}
    return msgspec.json.encode({"lineferry": {"source": source, "files": files, **about}})


def finder_for(recipe: Recipe) -> Finder:
    aws = recipe.source.config.get("aws_connection") or {}
    return Finder(parse_options(aws, AwsConnection, file=recipe.source.file))


def listed_paths(paths: Any) -> list[str]:
    return [str(path) for path in (paths if isinstance(paths, list) else [paths]) if path]
