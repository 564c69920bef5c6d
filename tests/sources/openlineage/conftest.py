import json

import pytest

from lineferry.config.settings import load_settings
from lineferry.model import Check, Flow, Inventory, Job, Result, Run, Statement, Table, Update
from lineferry.naming import Namer, urns
from lineferry.pipeline.recorded import RecordedStatements
from lineferry.sources import Context, openlineage
from lineferry.sources.openlineage.documents import decode_event
from lineferry.sources.times import Times
from lineferry.store import Store
from lineferry.summary import Notices, no_progress


class Graph:
    """The facts that stand after some batches of events, kept as the recorder would keep them."""

    def __init__(self, store):
        self.memory = store.memory()
        self._recorded = RecordedStatements(store)
        self.facts = {}
        self._notices = Notices()

    def take(self, *events):
        settings = load_settings()
        times = Times(self.memory, self._notices)
        given = (self.memory, self._recorded, times, self._notices, no_progress)
        context = Context(settings, Namer(settings), *given)
        decoded = [decode_event(json.dumps(each).encode(), "event") for each in events]
        seen = openlineage.observe_spooled(decoded, context)
        for _, fact in openlineage.read_observations(seen, context).facts:
            if isinstance(fact, Inventory):
                continue
            if isinstance(fact, Statement):
                self.facts[type(fact.facts[0]), fact.facts[0].urn] = fact.facts[0]
            elif isinstance(fact, Result):
                self.facts[Result, (fact.check, fact.at, fact.run)] = fact
            elif isinstance(fact, Update):
                self.facts[Update, (fact.urn, fact.run)] = fact
            else:
                self.facts[type(fact), fact.urn] = fact
        return self

    def all(self, kind):
        return [fact for (each, _), fact in self.facts.items() if each is kind]

    def the(self, kind):
        (only,) = self.all(kind)
        return only

    job = property(lambda self: self.the(Job))
    flow = property(lambda self: self.the(Flow))
    run = property(lambda self: self.the(Run))
    checks = property(lambda self: self.all(Check))
    tables = property(lambda self: _short(table.urn for table in self.all(Table)))
    inputs = property(lambda self: _short(self.job.inputs))
    outputs = property(lambda self: _short(self.job.outputs))
    updated = property(lambda self: _short(update.urn for update in self.all(Update)))

    @property
    def columns(self):
        return {
            f"{_last(upstream.urn)}.{read} > {_last(lineage.urn)}.{written}"
            for lineage in self.job.column_lineage
            for upstream in lineage.upstreams
            for read, written in upstream.columns
        }

    @property
    def notices(self):
        return "\n".join(f"{n.kind} {n.subject}: {n.reason}" for n in self._notices.all())


def _short(dataset_urns):
    return {"{}:{}".format(*urns.dataset_parts(urn)) for urn in dataset_urns}


def _last(urn):
    return urns.dataset_parts(urn).name.rpartition(".")[2]


@pytest.fixture
def new_graph(workspace):
    with Store.open(workspace / "nowhere", create=False) as store:
        yield lambda: Graph(store)


@pytest.fixture
def graph(new_graph):
    return new_graph()
