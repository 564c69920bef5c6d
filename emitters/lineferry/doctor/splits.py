"""Decides which near names are one table, and which name it should keep."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import msgspec

from lineferry.config.settings import Settings
from lineferry.doctor.datahub_tables import DataHubTables
from lineferry.doctor.diagnosis import Split
from lineferry.doctor.similarity import differences, lookalikes, near_names, prefix
from lineferry.model import Model
from lineferry.naming import Namer, urns
from lineferry.queries.graph import Graph, is_table
from lineferry.store import Store
from lineferry.store.results import env_of

_USUAL_ENVS = ("PROD", "DEV")


class SplitFinder:
    """Finds the tables that go by two names."""

    def __init__(self, store: Store, settings: Settings, namer: Namer) -> None:
        self._store = store
        self._settings = settings
        self._namer = namer
        tables = filter(is_table, store.entities.nodes())
        self._mentions = Counter(urn for urn in tables if ":dataPlatform:dbt," not in urn)
        self.tables = sorted(urn for urn in self._mentions if namer.aliased(urn) == urn)
        self.unmoved = sorted(self._mentions.keys() - self.tables)
        """Tables that an alias has renamed since they were last ingested."""
        self.distinct_pairs: list[tuple[str, str]] = []
        """Near names that look like two real tables."""

    def in_store(self, known: Collection[str] = ()) -> list[Split]:
        """The splits among our tables. `known` are those that DataHub has from another writer."""
        splits, self.distinct_pairs = [], []
        for group in lookalikes(self.tables):
            kept: list[str] = []
            for urn in sorted(group, key=lambda each: self._preference(each, known)):
                same = [each for each in kept if not self._are_distinct(urn, each, known)]
                if same:
                    target = min(same, key=lambda each: len(differences(urn, each)))
                    splits.append(Split(urn, target, differences(urn, target), "store"))
                else:
                    self.distinct_pairs += [(kept[0], urn)] if kept else []
                    kept.append(urn)
        return splits

    def with_datahub(self, in_datahub: DataHubTables, instances: Collection[str]) -> list[Split]:
        """The splits among our tables, and between them and DataHub's own."""
        known = in_datahub.known(self.tables)
        local = self.in_store(known)
        settled = known | {split.urn for split in local}
        not_in_datahub = [urn for urn in self.tables if urn not in settled]
        splits = list(self._in_datahub(not_in_datahub, in_datahub, instances))
        onward = {split.urn: split.target for split in splits}
        for split in local:
            if target := onward.get(split.target):
                split = Split(split.urn, target, differences(split.urn, target), "datahub")
            splits.append(split)
        return splits

    def _in_datahub(
        self, not_in_datahub: Sequence[str], in_datahub: DataHubTables, instances: Collection[str]
    ) -> Iterator[Split]:
        """The splits between our tables that DataHub has from nobody else, and its own."""
        envs = dict.fromkeys([self._settings.env, *_USUAL_ENVS, *self._envs_in_use()])
        prefixes = self._instances_in_use()
        candidates = {}
        for urn in not_in_datahub:
            near = near_names(urn, envs, [*instances, *prefixes[urns.dataset_parts(urn).platform]])
            candidates[urn] = [
                each
                for each in near
                if each not in self._mentions and self._namer.aliased(each) == each
            ]
        known = in_datahub.known(sorted({each for near in candidates.values() for each in near}))
        copies = in_datahub.copies(sorted(known))

        def first_fit(urn: str) -> str:
            fits = (each for each in candidates[urn] if each in known)
            return next((e for e in fits if e not in copies or env_of(e) == env_of(urn)), "")

        claims = {urn: first_fit(urn) for urn in candidates}
        taken = set()
        # Of two tables that were kept apart, only the nearer can be DataHub's.
        for split in sorted(
            (Split(urn, to, differences(urn, to), "datahub") for urn, to in claims.items() if to),
            key=lambda each: len(each.differences),
        ):
            if split.target not in taken:
                taken.add(split.target)
                yield split

    def _preference(self, urn: str, known: Collection[str]) -> tuple[int, ...]:
        """The name to keep sorts first: DataHub's own, then the settings', then dbt's."""
        platform, _, env = urns.dataset_parts(urn)
        name = urns.readable_name(urn)
        instance = self._namer.usual_instance(platform)
        return (
            urn not in known,
            env != self._settings.env,
            bool(instance) and self._namer.instance_of(urn) is None,
            urn not in self._model_ids,
            self._namer.lowers(platform) and name != name.lower(),
            prefix(urn).lower() == "awsdatacatalog",
            -self._mentions[urn],
            name != name.lower(),
            -len(name),
        )

    def _are_distinct(self, one: str, other: str, known: Collection[str]) -> bool:
        """Whether two near names are two tables, as a copy in another env or instance is."""
        if one in known and other in known:
            return True
        if not {"env", "instance"}.intersection(differences(one, other)):
            return False
        prefixes = {prefix(one).lower(), prefix(other).lower()}
        apart = {i.lower() for p in self._settings.platforms.values() for i in p.catalogs.values()}
        if len(prefixes) == 2 and ("" not in prefixes or prefixes & apart):
            return True
        same_model = self._model_ids.get(one, set()) & self._model_ids.get(other, set())
        return bool(same_model) or self._built.issuperset((one, other))

    @cached_property
    def _model_ids(self) -> dict[str, set[str]]:
        ids = defaultdict(set)
        for table, body in self._store.entities.models():
            ids[table].add(msgspec.json.decode(body, type=Model).id)
        return dict(ids)

    @cached_property
    def _built(self) -> set[str]:
        return {table for targets in Graph(self._store).whole().values() for table in targets}

    def _envs_in_use(self) -> list[str]:
        configured = {each.env for each in self._settings.connections.values() if each.env}
        return sorted(configured | {urns.dataset_parts(urn).env for urn in self.tables})

    def _instances_in_use(self) -> dict[str, list[str]]:
        """For each platform, the instances that the settings or our other tables name."""
        configured = {each.instance for each in self._settings.connections.values()}
        found: dict[str, set[str | None]] = defaultdict(lambda: set(configured))
        for urn in self.tables:
            platform = urns.dataset_parts(urn).platform
            found[platform] |= {prefix(urn), self._namer.usual_instance(platform)}
        return {platform: sorted(filter(None, names)) for platform, names in found.items()}
