"""Records what was uploaded to the server. An upload is data, and can make it run nothing else."""

import re

from lineferry.client.messages import RefusedLine, UploadReply
from lineferry.config.recipe import Recipe
from lineferry.errors import InputError
from lineferry.pipeline.line_recorder import LineRecorder
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Pipeline
from lineferry.sources.files import CONNECTION_OPTIONS
from lineferry.spool.entries import lines_in
from lineferry.summary import Notices

# Those in DataHub's registry whose options are plain values. The others take an import path.
_BUILT_IN = re.compile(
    r"(simple|pattern)_[a-z_]+|extract_dataset_tags|extract_ownership_from_tags"
    r"|mark_dataset_status|set_(dataset_)?browse_path|set_attribution"
    r"|replace_external_url(_container)?|domain_mapping_based_on_tags"
    r"|tags_to_term|tags_to_structured_properties"
)


def record_upload(pipeline: Pipeline, body: bytes, *, full: bool) -> UploadReply:
    """Record an upload's lines. It raises `InputError` if there are some and none is usable."""

    def take_source(recipe: Recipe) -> None:
        _refuse_all_but_data(recipe)
        recorder.submit(Submission.of(recipe))

    recorder = LineRecorder(pipeline, Notices(), take_source, full=full)
    lines = lines_in(body, "The upload")
    recorder.record(lines)
    refused = [RefusedLine(line.number, line.fault) for line in lines if line.fault]
    if lines and len(refused) == len(lines):
        raise InputError(refused[0].reason)
    summary = recorder.summary
    summary.dry_run = pipeline.dry_run
    for part in recorder.parts:
        summary.notices += part.notices
        summary.bad_files |= part.bad_files
        summary.delivery = part.delivery
    summary.notices = list(dict.fromkeys(summary.notices))
    return UploadReply(summary, refused)


def _refuse_all_but_data(recipe: Recipe) -> None:
    if option := next((each for each in CONNECTION_OPTIONS if each in recipe.source.config), None):
        raise recipe.source.error("an upload carries its files. Remove this.", option)
    for block in recipe.transformers or ():
        if not _BUILT_IN.fullmatch(block.name):
            raise block.error(
                f"the server runs only built-in transformers that import no code, and not "
                f"`{block.name}`. Use a simple_ or pattern_ one, or ingest where the store is."
            )
