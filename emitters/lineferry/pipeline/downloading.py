"""Hands over a source that reads a service, as another source with the files that it downloaded."""

from collections.abc import Callable
from dataclasses import replace

from lineferry.config.home import Home
from lineferry.config.recipe import Recipe
from lineferry.pipeline.masking import masked_notices
from lineferry.sources import Downloading
from lineferry.sources.registry import source_of
from lineferry.spool import open_spool
from lineferry.spool.history import SpoolMemory
from lineferry.summary import Notices, Summary


def with_files(
    recipe: Recipe,
    send: Callable[[Recipe], Summary],
    notices: Notices,
    home: Home,
    *,
    to: str,
    dry_run: bool = False,
    full: bool = False,
) -> Summary:
    """What `send` returns for the recipe, or for the one that reads its new downloads.

    This machine has no store, so the note of what has gone `to` each place lies in its spool.
    """
    download = source_of(recipe.source).download
    if download is None:
        return send(recipe)
    memory = SpoolMemory(open_spool(home=home))
    blocks = repr([(each.name, each.config) for each in recipe.transformers or ()])
    reader = f"{recipe.pipeline_name} for {to}"
    found = download(recipe.source, Downloading(memory, reader, notices, blocks, anew=full))
    if found.source is None:
        summary = Summary(notices=masked_notices(notices.all()), dry_run=dry_run)
    else:
        with found.files.in_place_of_all_others():
            summary = send(replace(recipe, source=found.source))
    if not dry_run:
        found.note_read()
    return summary
