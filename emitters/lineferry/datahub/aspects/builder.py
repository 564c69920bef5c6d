"""Finds the aspects for each kind of fact, and makes what they point to exist."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from lineferry import model
from lineferry.datahub.aspects import assertions, datasets, jobs
from lineferry.datahub.aspects.aspect import Aspect, Mode
from lineferry.naming import urns
from lineferry.store.statements import StatementBody

_BUILDERS: dict[type, Callable[[Any], Iterable[Aspect]]] = {
    model.Table: datasets.table_aspects,
    model.Lineage: lambda lineage: [datasets.lineage_aspect(lineage)],
    model.Query: datasets.query_aspects,
    model.Update: lambda update: [datasets.update_aspect(update)],
    model.Profile: lambda profile: [datasets.profile_aspect(profile)],
    model.Flow: jobs.flow_aspects,
    model.Job: jobs.job_aspects,
    model.TableRetired: lambda event: [Aspect(event.urn, "status", {"removed": True}, Mode.REMOVE)],
    model.Run: lambda run: () if run.unsent else jobs.run_aspects(run),
    model.Dashboard: jobs.dashboard_aspects,
    model.Check: assertions.check_aspects,
    model.Contract: assertions.contract_aspects,
}
_WITH_COLUMNS = (model.Table, model.Model)
_WITH_LABELS = (model.Model, model.Table, model.Flow, model.Job, model.Dashboard)


def soft_deletion(subject: str, *, removed: bool) -> list[Aspect]:
    """The aspect that hides or restores the subject, unless that is no entity."""
    return [Aspect(subject, "status", {"removed": removed})] if subject.startswith("urn:") else []


class AspectBuilder:
    """Serves one run, within which each entity's key is built once."""

    def __init__(self, removed_tables: Collection[str] = ()) -> None:
        """`removed_tables` were soft-deleted by us, and come back when a fact names them."""
        self._removed_tables = removed_tables
        self._keyed: set[str] = set()

    def for_statement(
        self, subject: str, body: StatementBody, *, was_retired: bool = False
    ) -> list[Aspect]:
        aspects: list[Aspect] = []
        self._keyed.update(body.keyless)
        for fact in body.facts:
            aspects += self._keys(fact, body.instances)
            if isinstance(fact, model.Model):
                aspects += datasets.model_aspects(fact, body.instances.get(fact.urn))
            else:
                aspects += _BUILDERS[type(fact)](fact)
        return aspects + (soft_deletion(subject, removed=False) if was_retired else [])

    def for_retirement(self, subject: str, body: StatementBody) -> list[Aspect]:
        """All that a retired subject still has. `body` is what was last said of it."""
        aspects = soft_deletion(subject, removed=True)
        if subject.startswith("urn:li:assertion:"):
            # Format 1 kept no facts of what it retired.
            check = next((each for each in body.facts if isinstance(each, model.Check)), None)
            aspects.append(assertions.unlinked(subject, check))
        return aspects

    def for_event(self, event: model.Event, *, first_of_its_time: bool = True) -> list[Aspect]:
        if isinstance(event, model.Result):
            return list(assertions.result_aspects(event, first_of_its_time=first_of_its_time))
        return list(_BUILDERS[type(event)](event))

    def _keys(self, fact: model.Description, instances: Mapping[str, str]) -> Iterator[Aspect]:
        for urn in self._new(model.tables_in(fact)):
            yield datasets.key_aspect(urn)
            if instance := instances.get(urn):
                platform = urns.dataset_parts(urn).platform
                yield datasets.instance_aspect(urn, platform, instance, Mode.FILL)
            if urn in self._removed_tables:
                yield from soft_deletion(urn, removed=False)
        if isinstance(fact, model.Job):
            self._keyed.add(fact.urn)
            yield from map(jobs.job_key, self._new(fact.after))
        for labels in _labels_in(fact):
            for urn in self._new((*labels.tags, *labels.terms)):
                _, _, entity, name = urn.split(":", 3)
                yield Aspect(urn, f"{entity}Key", {"name": name})

    def _new(self, candidates: Sequence[str]) -> Iterable[str]:
        if self._keyed.issuperset(candidates):
            return ()
        new = dict.fromkeys(urn for urn in candidates if urn not in self._keyed)
        self._keyed.update(new)
        return new


def _labels_in(fact: model.Description) -> Iterator[model.Labels]:
    if isinstance(fact, _WITH_LABELS):
        yield fact.labels
    if isinstance(fact, _WITH_COLUMNS):
        yield from [each.labels for each in fact.columns if each.labels is not model.NO_LABELS]
