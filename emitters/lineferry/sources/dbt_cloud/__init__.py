"""Reads a job's runs from dbt Cloud, and hands their artifacts to the dbt source.

Only that dbt source, with its files inside, goes to a spool or a server. So the token stays on this
machine, and no upload can make a server call an address.
"""

from copy import deepcopy
from dataclasses import replace
from functools import partial

import msgspec
import requests

from lineferry.config.recipe import Block
from lineferry.naming import urns
from lineferry.sources import Context, Download, Downloading, Reading, SourceType, dbt
from lineferry.sources.dbt.options import REFUSED
from lineferry.sources.dbt_cloud.api import CloudApi
from lineferry.sources.dbt_cloud.artifacts import RunArtifacts
from lineferry.sources.dbt_cloud.options import ALL_OPTIONS, parse
from lineferry.sources.dbt_cloud.runs import ReadRuns, new_runs
from lineferry.sources.files.embedded import EmbeddedFiles

_ALL_SOURCES = "dbt Cloud's sources.json files"


def read(source: Block, context: Context) -> Reading:
    reader = f"{context.pipeline_name} for {context.destination}"
    needs = Downloading(
        context.memory, reader, context.notices, context.setup, context.read_again, context.progress
    )
    found = download(source, needs)
    found.note_read()  # It is saved with the facts, or not at all.
    if found.source is None:
        return Reading("dbt-cloud", ())
    with found.files.in_place_of_all_others():
        # To stop early would lose the note of what was read.
        return dbt.read(found.source, replace(context, stop_if_unchanged=lambda inputs: None))


def download(source: Block, needs: Downloading) -> Download:
    memory, notices = needs.memory, needs.notices
    options, config = parse(source, notices)
    about = (options.access_url, options.account_id, options.project_id, options.job_id)
    shaping = msgspec.to_builtins(config, enc_hook=str)
    key = f"{needs.reader} {urns.guid({'job': about, 'options': shaping})}"
    setup = f"{needs.setup} {options.max_first_runs}"
    before = None if needs.anew else memory.recall(ReadRuns, key)
    runs = deepcopy(before) if before and before.setup == setup else ReadRuns(setup)
    with requests.Session() as session:
        api = CloudApi(options, session)
        ids = new_runs(api, options, runs, notices)
        found = RunArtifacts(api, notices)
        # With `run_id`, the runs that an earlier ingest left for later are not among the ids.
        runs.postponed = sorted({*runs.postponed} - {*ids}) + found.download(ids, needs.progress)
    if not ids:
        notices.skip("dbt Cloud", "no run has finished that was not read before")
    files = found.manifest | found.catalog | found.results | found.sources
    embedded = EmbeddedFiles(
        files={name: msgspec.Raw(data) for name, data in files.items()},
        found={_ALL_SOURCES: list(found.sources)},
    )
    paths = {
        "manifest_path": next(iter(found.manifest), None),
        "catalog_path": next(iter(found.catalog), None),
        "sources_path": found.sources and _ALL_SOURCES,
        "run_results_paths": list(found.results),
    }
    config |= {name: path for name, path in paths.items() if path}
    as_dbt = replace(source, name="dbt", config=config) if found.manifest else None
    return Download(as_dbt, embedded, partial(memory.remember, key, runs))


SOURCE = SourceType(
    options=ALL_OPTIONS,
    read=read,
    path_options=(),
    download=download,
    more_schema={name: {"deprecated": True} for name in (*REFUSED, "github_info")},
)
