"""The validation results of Great Expectations 1, as checks and their results."""

from collections.abc import Iterable
from itertools import chain

from lineferry.config.recipe import Block
from lineferry.sources import Context, Packing, Reading, SourceType, within
from lineferry.sources.files import File
from lineferry.sources.great_expectations.checks import TOOL, ValidationReader
from lineferry.sources.great_expectations.options import ValidationOptions
from lineferry.sources.great_expectations.validations import (
    REMEDY,
    Validation,
    as_saved,
    decode_validations,
)
from lineferry.sources.saved_results import complete_options, origin_of, read_new_results


def read(source: Block, context: Context) -> Reading:
    options = complete_options(source, ValidationOptions, context, REMEDY)

    def readers_in(file: File) -> list[ValidationReader]:
        validations = decode_validations(file.read(), file.name)
        return [ValidationReader(each, file.name, options, context) for each in validations]

    files = read_new_results(
        TOOL, options, readers_in, context, remedy=REMEDY, step="Reading validations"
    )
    return _reading(chain.from_iterable(files), options, context)


def read_validation(
    validation: Validation, name: str, options: ValidationOptions, context: Context
) -> Reading:
    """Read one validation that is already in memory."""
    return _reading([ValidationReader(validation, name, options, context)], options, context)


def _reading(
    readers: Iterable[ValidationReader], options: ValidationOptions, context: Context
) -> Reading:
    in_order = sorted(readers, key=lambda each: each.at)
    corrected = context.times.corrections((each.file, (each.run, each.at)) for each in in_order)
    for reader in in_order:
        reader.at = corrected.get((reader.run, reader.at), reader.at)
    facts = chain.from_iterable(within(each.scope, each.facts()) for each in in_order)
    return Reading(origin_of(TOOL, options, context), facts)


SOURCE = SourceType(
    options=ValidationOptions,
    read=read,
    path_options=("results_path",),
    list_options=("results_path",),
    packing=Packing(content=lambda file, _: as_saved(decode_validations(file.read(), file.name))),
)
