"""The validation results of Great Expectations 1, as checks and their results."""

from collections.abc import Iterable
from itertools import chain

import msgspec

from lineferry.config.recipe import Block
from lineferry.sources import Context, Packing, Reading, SourceType, within
from lineferry.sources.files import NO_CONNECTIONS, File, Finder, shown_path
from lineferry.sources.great_expectations.checks import TOOL, ValidationReader
from lineferry.sources.great_expectations.options import ValidationOptions
from lineferry.sources.great_expectations.validations import (
    REMEDY,
    Validation,
    as_saved,
    decode_validations,
)
from lineferry.sources.history import FileHistory, find_files, read_new


def read(source: Block, context: Context) -> Reading:
    options = source.parse(ValidationOptions)
    options.pipeline = options.pipeline or context.pipeline_name
    if not options.pipeline:
        raise source.error("name the pipeline that these expectations belong to.", "pipeline")
    given = options.results_path
    paths = [given] if isinstance(given, str) else given
    if not paths or not all(paths):
        raise source.error(f"this is empty; {REMEDY}.", "results_path")
    found = find_files(Finder(options), paths, REMEDY)
    shown = list(map(shown_path, paths))
    shaping = msgspec.structs.replace(options, results_path=shown, **NO_CONNECTIONS)
    context.stop_if_unchanged((TOOL, shaping, found.fingerprint()))
    history = FileHistory.of(context, f"{_origin(options, context)} {shown}", shaping)

    def readers_in(file: File) -> list[ValidationReader]:
        validations = decode_validations(file.read(), file.name)
        return [ValidationReader(each, file.name, options, context) for each in validations]

    files = read_new(found, readers_in, history, context, "Reading validations")
    return _reading(chain.from_iterable(files), options, context)


def read_validation(
    validation: Validation, name: str, options: ValidationOptions, context: Context
) -> Reading:
    """Read one validation that is already in memory."""
    return _reading([ValidationReader(validation, name, options, context)], options, context)


def _origin(options: ValidationOptions, context: Context) -> str:
    return f"{TOOL} {options.env or context.settings.env} {options.pipeline}"


def _reading(
    readers: Iterable[ValidationReader], options: ValidationOptions, context: Context
) -> Reading:
    in_order = sorted(readers, key=lambda each: each.at)
    corrected = context.times.corrections((each.file, (each.run, each.at)) for each in in_order)
    for reader in in_order:
        reader.at = corrected.get((reader.run, reader.at), reader.at)
    facts = chain.from_iterable(within(each.scope, each.facts()) for each in in_order)
    return Reading(_origin(options, context), facts)


SOURCE = SourceType(
    options=ValidationOptions,
    read=read,
    path_options=("results_path",),
    list_options=("results_path",),
    packing=Packing(content=lambda file, _: as_saved(decode_validations(file.read(), file.name))),
)
