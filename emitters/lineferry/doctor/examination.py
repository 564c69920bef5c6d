"""Examines the settings, the server, the store and the names, and changes none of them."""

import re
from collections.abc import Collection, Iterator
from contextlib import closing

from lineferry.client.operations import served
from lineferry.config.destination import chosen_server
from lineferry.config.documents import read_yaml
from lineferry.config.home import Home
from lineferry.config.recipe import RecipeSource
from lineferry.config.server import Server
from lineferry.config.settings import Settings, load_settings, settings_path
from lineferry.config.store import where
from lineferry.datahub.delivery import privileges, releases
from lineferry.datahub.delivery.client import Client
from lineferry.datahub.delivery.failures import RequestError
from lineferry.doctor import remedies
from lineferry.doctor.datahub_tables import DataHubTables
from lineferry.doctor.diagnosis import Diagnosis, Observation, Split
from lineferry.doctor.leftovers import leftovers
from lineferry.doctor.splits import SplitFinder
from lineferry.doctor.storage import examine_spools, store_fault
from lineferry.naming import Namer, canonical_platform, urns
from lineferry.pipeline.spool_backlog import own_backlog, store_backlogs
from lineferry.queries import Catalog
from lineferry.queries.lookup import empty_store
from lineferry.store import Store, backlog
from lineferry.summary import Progress, no_progress

_ANY_TABLE = urns.dataset("dbt", "lineferry.doctor", "PROD")


@served("/doctor", writes=False)
def diagnose(
    recipe: RecipeSource | None = None,
    *,
    home: Home = None,
    instances: Collection[str] = (),
    progress: Progress = no_progress,
) -> Diagnosis:
    """Examine the setup for the recipe's server or, without a recipe, the configured one.

    `instances` are platform instances to look under in DataHub, besides those already in use.
    Settings that cannot be read raise `InputError`.
    """
    settings, path = load_settings(), settings_path()
    namer, server = Namer(settings), chosen_server(settings, recipe)
    fault = store_fault(home)
    spools = [own_backlog(home)] if fault else store_backlogs(home)
    observations = [*_settings(settings), *examine_spools(spools)]
    if fault:
        return Diagnosis(observations=[*observations, fault], settings_file=str(path))
    with Store.snapshot(home) as store:
        finder = SplitFinder(store, settings, namer)
        splits = None
        if server:
            with closing(Client(server)) as client:
                in_datahub = DataHubTables(
                    client, store.proposals(store.destination(server.address)), progress
                )
                try:
                    observations.extend(_server(client, server))
                    splits = finder.with_datahub(in_datahub, instances)
                except RequestError as failure:
                    observations.append(
                        Observation("Server", "fault", f"{server.address}: {failure}")
                    )
        else:
            observations.append(
                Observation("Server", "note", "none is set, so runs are local only")
            )
        asked = splits is not None
        if splits is None:
            splits = finder.in_store()
        observations += [*_store(store), *_names(finder, splits, asked=asked)]
        observations += leftovers(store, settings.env)
        observations += _unused_settings(settings, finder.tables)
    has_heading = path.exists() and "aliases" in read_yaml(path)
    return Diagnosis(
        observations=observations,
        splits=splits,
        settings_file=str(path),
        settings_lines=remedies.alias_lines(splits, finder.tables, with_heading=not has_heading),
    )


def _settings(settings: Settings) -> Iterator[Observation]:
    path = settings_path()
    text = f"{path} is valid" if path.exists() else f"there is no {path}, so the defaults apply"
    yield Observation("Settings", "good", text)
    if settings.datahub_ui and not re.match("https?://[^/]", settings.datahub_ui.strip(), re.I):
        text = "`datahub_ui` gives no links; write it like https://datahub.example.com"
        yield Observation("Settings", "fault", text)


def _server(client: Client, server: Server) -> Iterator[Observation]:
    version = f"DataHub {client.version}" if client.version else "DataHub, of an unknown version"
    yield Observation("Server", "good", f"{server.address} is {version}")
    if warning := releases.warning_for(client.release):
        yield Observation("Server", "fault", warning)
    # /config answers without a token, so only a read can try one.
    client.read({_ANY_TABLE: {"datasetKey"}})
    text = "the server lets it read" if server.token else "none is set, and none is needed to read"
    yield Observation("Token", "good", text)
    if server.token:
        yield _privileges(client)


def _privileges(client: Client) -> Observation:
    try:
        lacking = privileges.unwritable_types(client)
    except RequestError:
        lacking = None
    if lacking is None:
        return Observation("Token", "note", "the server does not say what it may write")
    if not lacking:
        return Observation("Token", "good", "it may write all that lineferry sends")
    # A policy may cover just the tables of one domain, and not every setup has the other types.
    is_fault = "assertion" in lacking and client.release >= releases.ENFORCES_PRIVILEGES
    return Observation(
        "Token", "fault" if is_fault else "note", privileges.missing_privilege(lacking)
    )


def _store(store: Store) -> Iterator[Observation]:
    if Catalog(store).is_empty:
        yield Observation("Store", "note", empty_store(store.location))
    else:
        yield Observation("Store", "good", where(store.location))
    for each in backlog.backlogs(store):
        if each.waiting:
            why = f" ({each.problem})" if each.problem else ""
            text = f"{each.waiting:,} waiting for {each.server}{why}; run `lineferry flush`"
            yield Observation("Outbox", "note", text)
        if each.rejected:
            text = f"{len(each.rejected):,} rejected by {each.server}; see `lineferry outbox`"
            yield Observation("Outbox", "fault", text)
    for channel in store.channels.backlogs():
        text = f"alerts for {channel.name} are undelivered; see `lineferry outbox`"
        yield Observation("Outbox", "fault" if channel.rejected else "note", text)


def _names(finder: SplitFinder, splits: list[Split], *, asked: bool) -> Iterator[Observation]:
    place = "here or in DataHub" if asked else "in the store; DataHub was not asked"
    if finder.tables and not splits:
        yield Observation("Names", "good", f"no table has a second name {place}")
    if finder.unmoved:
        first = urns.readable_name(finder.unmoved[0])
        text = f"{len(finder.unmoved):,} will move to an alias at the next ingest, such as {first}"
        yield Observation("Names", "note", text)
    if finder.distinct_pairs:
        one, other = finder.distinct_pairs[0]
        count = len(finder.distinct_pairs)
        text = f"{count:,} alike but taken for two tables, such as {one} and {other}"
        yield Observation("Names", "note", text)
    for advice in remedies.wider_settings(splits, finder.tables):
        yield Observation("Names", "note", advice)


def _unused_settings(settings: Settings, tables: Collection[str]) -> Iterator[Observation]:
    in_use = {urns.dataset_parts(urn).platform for urn in tables} | {"dbt"}
    for platform in settings.platforms if tables else ():
        if canonical_platform(platform) not in in_use:
            text = f"`platforms.{platform}` applies to no table in the store; check its spelling"
            yield Observation("Settings", "note", text)
