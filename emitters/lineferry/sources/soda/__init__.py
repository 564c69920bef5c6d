"""Soda's scan results as checks and their results, including the checks that could not run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from lineferry.config.recipe import Block
from lineferry.errors import InputError
from lineferry.sources import Context, Packing, Reading, ScopedFact, SourceType
from lineferry.sources.files import File
from lineferry.sources.saved_results import complete_options, origin_of, read_new_results
from lineferry.sources.soda.checks import TOOL, ScanReader
from lineferry.sources.soda.history import facts_of
from lineferry.sources.soda.naming import SodaNames
from lineferry.sources.soda.options import SodaOptions
from lineferry.sources.soda.scans import REMEDY, Scan, as_results, decode_scan

__all__ = ["SOURCE", "read_results"]


def read(source: Block, context: Context) -> Reading:
    options = complete_options(source, SodaOptions, context, REMEDY)

    def read_scan(file: File) -> ScanReader:
        return _reader(decode_scan(file.read(), file.name), file.name, options, context)

    readers = read_new_results(
        TOOL, options, read_scan, context, remedy=REMEDY, step="Reading Soda scans"
    )
    return _reading(readers, options, context)


def read_results(
    results: Mapping[str, Any],
    context: Context,
    *,
    pipeline: str,
    name: str = "the scan",
    warnings_are_errors: bool = False,
) -> Reading:
    """Read one scan that is already in memory, such as a `ScanReport`'s `results`."""
    options = SodaOptions(
        results_path=[], pipeline=pipeline, test_warnings_are_errors=warnings_are_errors
    )
    if not options.pipeline:
        raise InputError(f"{name} has no pipeline. Name the one that its checks belong to.")
    scan = decode_scan(msgspec.json.encode(results), name)
    return _reading([_reader(scan, name, options, context)], options, context)


def _reading(scans: Iterable[ScanReader], options: SodaOptions, context: Context) -> Reading:
    by_source = defaultdict(list)
    for reader in scans:
        by_source[reader.names.data_source].append(reader)

    everyone = [reader for readers in by_source.values() for reader in readers]
    corrected = context.times.corrections((each.file, (each.run, each.at)) for each in everyone)
    for reader in everyone:
        if at := corrected.get((reader.run, reader.at)):
            reader.move_to(at)

    def facts() -> Iterator[ScopedFact]:
        for _, readers in sorted(by_source.items()):
            yield from facts_of(readers, context, warning_fails=options.test_warnings_are_errors)

    return Reading(origin_of(TOOL, options, context), facts())


def _reader(scan: Scan, file: str, options: SodaOptions, context: Context) -> ScanReader:
    names = SodaNames(scan.data_source, scan.live, options, context, file)
    try:
        return ScanReader(scan, file, names, context.notices)
    except InputError:
        if not (scan.live and scan.has_errors) or any(check.outcome for check in scan.checks):
            raise
        # Soda's configuration, which would have named the tables, is what is broken. The files
        # are enough to give an error to the checks that they reported before.
        context.notices.skip(file, "its tables are unknown, so only earlier checks show its error")
        live = msgspec.structs.replace(scan.live, tables=[])
        bare = msgspec.structs.replace(scan, checks=[], live=live)
        return ScanReader(bare, file, names, context.notices)


SOURCE = SourceType(
    options=SodaOptions,
    read=read,
    path_options=("results_path",),
    list_options=("results_path",),
    # Decoding keeps only what lineferry reads, and so drops any samples of failed rows.
    packing=Packing(content=lambda file, _: as_results(decode_scan(file.read(), file.name))),
)
