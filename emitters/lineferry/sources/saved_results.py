"""Finds and reads the files of a source of saved check results: Soda or Great Expectations."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec

from lineferry.config.recipe import Block
from lineferry.sources.base import Context
from lineferry.sources.files import NO_CONNECTIONS, File, Finder, shown_path
from lineferry.sources.history import FileHistory, find_files, read_new
from lineferry.sources.results_options import ResultsOptions

T = TypeVar("T")
Options = TypeVar("Options", bound=ResultsOptions)


def complete_options(source: Block, kind: type[Options], context: Context, remedy: str) -> Options:
    """The source's options, with a pipeline and a path. `remedy` says how to get a file."""
    options = source.parse(kind)
    options.pipeline = options.pipeline or context.pipeline_name
    if not options.pipeline:
        raise source.error("name the pipeline that these checks belong to.", "pipeline")
    if not options.paths or not all(options.paths):
        raise source.error(f"this is empty. Set a path, or {remedy}.", "results_path")
    return options


def origin_of(tool: str, options: ResultsOptions, context: Context) -> str:
    return f"{tool} {options.env or context.settings.env} {options.pipeline}"


def read_new_results(
    tool: str,
    options: ResultsOptions,
    read: Callable[[File], T],
    context: Context,
    *,
    remedy: str,
    step: str,
) -> Iterator[T]:
    """What `read` makes of each new file. It ends the run if the last had the same input."""
    found = find_files(Finder(options), options.paths, remedy)
    shown = list(map(shown_path, options.paths))
    as_given = shown[0] if isinstance(options.results_path, str) else shown
    setup = msgspec.structs.replace(options, results_path=as_given, **NO_CONNECTIONS)
    context.stop_if_unchanged((tool, setup, found.fingerprint()))
    history = FileHistory.of(context, f"{origin_of(tool, options, context)} {shown}", setup)
    return read_new(found, read, history, context, step)
