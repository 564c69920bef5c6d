"""Finds and decodes the artifacts of each project that a recipe names."""

import difflib
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from lineferry._util.parallel import Workers
from lineferry.errors import InputError
from lineferry.naming import platform_of_tool
from lineferry.naming.platforms import RULES
from lineferry.sources import Context
from lineferry.sources.dbt import artifacts
from lineferry.sources.dbt.artifacts import A, CatalogFile, Manifest, RunResults, Sources
from lineferry.sources.dbt.options import DbtOptions
from lineferry.sources.files import NEWEST, File, Finder
from lineferry.sources.files.file import MAX_BYTES
from lineferry.sources.files.nesting import is_shallow_file
from lineferry.sources.history import FoundFiles, read_each
from lineferry.summary import Notices


@dataclass(frozen=True)
class ProjectFiles:
    manifest: File
    catalog: File | None
    sources: list[File]
    named_results: list[File]
    matched_results: list[File]
    """Those that a glob found: a history, most of which an earlier run has read."""

    def fingerprint(self) -> object:
        whole = [self.manifest, self.catalog, *self.sources, *self.named_results]
        return FoundFiles([file for file in whole if file], self.matched_results).fingerprint()


@dataclass(frozen=True)
class Decoded:
    manifest: Manifest
    catalog: CatalogFile | None
    sources: list[Sources]
    """In order of time."""


def find_projects(options: DbtOptions, notices: Notices) -> list[ProjectFiles]:
    finder = Finder(options)
    manifests = _require(finder, options.manifest_path, Manifest)
    named, matched = _run_results(finder, options, notices)
    if not options.many_projects:
        catalogs = _require(finder, options.catalog_path, CatalogFile)
        if len(catalogs) > 1:
            raise InputError(f"{options.catalog_path} matches {len(catalogs)} files. Name one.")
        sources = _require(finder, options.sources_path, Sources)
        return [ProjectFiles(manifests[0], next(iter(catalogs), None), sources, named, matched)]
    folders = set(map(_folder, manifests))
    for file in (*named, *matched):
        if _folder(file) not in folders:
            notices.skip(file.name, "no manifest lies beside it to say which project it is from")
    return [
        ProjectFiles(
            manifest,
            next(iter(_beside(manifest, "catalog.json", finder)), None),
            _beside(manifest, "sources.json", finder),
            [file for file in named if _folder(file) == _folder(manifest)],
            [file for file in matched if _folder(file) == _folder(manifest)],
        )
        for manifest in manifests
    ]


def checked_by(workers: Workers, files: ProjectFiles) -> ProjectFiles:
    """Have a worker check the depth of the large files, while this process decodes them."""

    def checked(file: File) -> File:
        if not file.is_on_disk or file.size > MAX_BYTES:
            return file
        verdicts = workers.map_ahead(is_shallow_file, [file.name], str, bool)
        return replace(file, is_shallow=partial(next, verdicts, False))

    return replace(
        files,
        manifest=checked(files.manifest),
        catalog=files.catalog and checked(files.catalog),
        named_results=list(map(checked, files.named_results)),
    )


def decode_projects(
    projects: Sequence[ProjectFiles], options: DbtOptions, context: Context
) -> Iterator[tuple[ProjectFiles, Decoded]]:
    """Among several projects, one whose manifest or catalog is bad is left out."""
    notices, by_manifest = context.notices, {each.manifest: each for each in projects}
    seen: dict[str | None, str] = {}

    def decode(manifest: File) -> Decoded:
        return _decode(by_manifest[manifest], context)

    for manifest, decoded in read_each(list(by_manifest), decode, context):
        path = manifest.name
        metadata = decoded.manifest.metadata
        if not (options.target_platform or metadata.adapter_type):
            raise InputError(f"{path} names no adapter. Set `target_platform`.")
        _warn_of_a_misspelt_platform(options.target_platform, metadata.adapter_type, notices)
        name = metadata.project_name
        if options.many_projects and (not name or name in seen):
            cause = f"is of the same project as {seen[name]}" if name else "names no project"
            raise InputError(
                f"{path} {cause}. A glob as `manifest_path` must match one manifest for each "
                "project, from dbt 1.6 or newer. For the uploads of one project's runs, put "
                f"`{NEWEST}` before the glob."
            )
        seen[name] = path
        yield by_manifest[manifest], decoded


def _warn_of_a_misspelt_platform(given: str | None, adapter: str | None, notices: Notices) -> None:
    """Warn of an unknown platform close to the adapter's. Quite another may be meant."""
    usual = platform_of_tool(adapter or "")
    is_known = given in (None, usual, adapter, *RULES)
    if not is_known and difflib.get_close_matches(given or "", [usual], cutoff=0.8):
        notices.warn("target_platform", f"the tables are named for `{given}`; is `{usual}` meant?")


def _decode(files: ProjectFiles, context: Context) -> Decoded:
    notices = context.notices
    manifest = artifacts.decode(files.manifest, Manifest)
    if (manifest.metadata.version or 0) > artifacts.NEWEST_MANIFEST:
        reason = f"its format is newer than v{artifacts.NEWEST_MANIFEST}; what is new is ignored"
        notices.warn(files.manifest.name, reason)
    catalog = artifacts.decode(files.catalog, CatalogFile) if files.catalog else None
    if files.catalog and catalog and catalog.errors:
        notices.warn(files.catalog.name, "dbt met errors while writing it, so it may lack tables")
    decoded = read_each(files.sources, lambda file: artifacts.decode(file, Sources), context)
    sources = [each for _, each in decoded]
    sources.sort(key=lambda each: each.metadata.generated_at or 0)
    return Decoded(manifest, catalog, sources)


def _run_results(
    finder: Finder, options: DbtOptions, notices: Notices
) -> tuple[list[File], list[File]]:
    named: list[File] = []
    matched: list[File] = []
    for path in options.run_results_paths:
        if not finder.is_glob(path):
            named += _require(finder, path, RunResults)
        elif files := finder.find(path):
            matched += files
        else:
            notices.warn(path, "it matches no file, so there are no results from it")
    return named, matched


def _require(finder: Finder, path: str | None, kind: type[A]) -> list[File]:
    return finder.require(path, remedy=artifacts.remedy_for(kind)) if path else []


def _folder(file: File) -> str:
    is_local = "://" not in file.name
    return str(Path(file.name).absolute().parent) if is_local else posixpath.dirname(file.name)


def _beside(manifest: File, name: str, finder: Finder) -> list[File]:
    return finder.find(posixpath.join(_folder(manifest), name))
