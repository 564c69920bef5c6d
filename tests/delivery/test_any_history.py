"""After any mix of ingests, faults and flushes, DataHub holds what a run without faults gives."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from lineferry.model import Labels, Outcome, Owner, Retirement, Statement, Table
from lineferry.pipeline import backlog
from tests.support.datahub import FakeDataHub
from tests.support.facts import NOON, check, check_urn, reads, result, table
from tests.support.recipes import submit_facts

names = st.sampled_from("abc")
some_names = st.lists(names, unique=True)


def labelled(subject, values):
    labels = Labels(
        tags=tuple(f"urn:li:tag:{each}" for each in values),
        terms=tuple(f"urn:li:glossaryTerm:{each}" for each in values),
        owners=tuple(Owner(f"urn:li:corpuser:{each}") for each in values),
    )
    return Statement(f"labels {subject}", (Table(table("mart"), labels=labels),))


def checked(name, on, minute, outcome, run):
    at = NOON + minute
    return [
        check(name, table(on), at=at, logic=run),
        result(name, outcome, on=table(on), at=at, run=run),
    ]


facts = st.one_of(
    st.builds(lambda subject, sources: [reads(subject, "mart", *sources)], names, some_names),
    st.builds(lambda subject, values: [labelled(subject, values)], names, some_names),
    st.builds(
        checked,
        names,
        names,
        st.integers(0, 3),
        st.sampled_from(Outcome).filter(lambda o: o != "skipped"),
        names,
    ),
    st.builds(lambda name: [Retirement(check_urn(name))], names),
)
faults = st.sampled_from(
    [401, 403, 413, 422, 429, 500, 503, "html", "reset", "reset_after_write", "timeseries_only"]
)


def contents(hub):
    """An aspect that was filled and emptied again equals one that was never written."""
    labels = {
        (name, str(item))
        for name, items in [
            ("globalTags", "tags"),
            ("glossaryTerms", "terms"),
            ("ownership", "owners"),
        ]
        for item in (hub.aspect(table("mart"), name) or {}).get(items, ())
    }
    checks = {
        urn: (
            hub.aspect(urn, "assertionInfo"),
            hub.aspect(urn, "status"),
            sorted(map(str, hub.events(urn))),
        )
        for urn in hub.urns("assertion")
    }
    return hub.urns(), hub.edges(hidden=True), hub.column_edges(), labels, checks


class Outages(RuleBasedStateMachine):
    def __init__(self, troubled, calm):
        super().__init__()
        self.troubled, self.calm = troubled, calm
        self.folder = tempfile.TemporaryDirectory()
        self.homes = {hub: Path(self.folder.name, str(n)) for n, hub in enumerate([troubled, calm])}
        for hub in self.homes:
            hub.wipe()

    @rule(groups=st.lists(facts, max_size=3), full=st.booleans(), size=st.sampled_from([2, 200]))
    def ingest(self, groups, full, size):
        for hub, home in self.homes.items():
            submit_facts(
                [fact for group in groups for fact in group],
                hub,
                home=home,
                full=full,
                max_per_batch=size,
                max_threads=1 if hub is self.calm else None,
            )

    @rule(fault=faults, times=st.sampled_from([1, 2, 5, None]), after=st.integers(0, 2))
    def fail(self, fault, times, after):
        self.troubled.fail(fault, times, after=after)

    @rule()
    def heal(self):
        self.troubled.heal()

    @rule()
    def flush(self):
        self.exit_code = submit_facts([], self.troubled, home=self.homes[self.troubled]).exit_code

    def teardown(self):
        self.heal()
        backlog.retry((), None, self.homes[self.troubled])
        self.flush()
        self.folder.cleanup()
        assert self.exit_code == 0
        assert contents(self.troubled) == contents(self.calm)


@pytest.mark.parametrize("connections", [1, 2])
def test_faults_leave_no_trace(hub, pauses, request, connections):
    shares = request.getfixturevalue("overtaking") if connections == 2 else []
    with FakeDataHub() as calm:
        limits = settings(max_examples=30, stateful_step_count=16)
        run_state_machine_as_test(lambda: Outages(hub, calm), settings=limits)
    assert any(each.proposals for each in shares) == (connections == 2)
