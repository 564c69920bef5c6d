"""Works out what each channel has yet to hear, and queues it.

It compares states and does not follow events, so results that come late, twice or as a whole
archive cause only the messages that the present calls for.
"""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import msgspec

from lineferry import clock
from lineferry.alerts import wording
from lineferry.alerts.failed_runs import is_run_key
from lineferry.alerts.incident_writer import IncidentWriter
from lineferry.alerts.incidents import Incidents
from lineferry.alerts.message import STATES, CheckChange, Message, State, TableNews
from lineferry.alerts.news import NewsWriter
from lineferry.alerts.routing import Channel, channels_in
from lineferry.alerts.run_incidents import RunIncidents
from lineferry.alerts.situation import Situation, state_of, transient_checks
from lineferry.alerts.suppression import Suppression
from lineferry.config.settings import Settings
from lineferry.model import Check, Outcome, Result
from lineferry.queries import Health
from lineferry.queries.health import CheckState
from lineferry.store import Store
from lineferry.store.channels import ChannelQueue
from lineferry.summary import Notice

WAIT_FOR_A_TASK = 5 * 60_000
"""How long a result waits for the other results of its task, so that they make one message."""

_ROWS_IN_A_MESSAGE = 500
_RECOVERED = "mended"


class Review:
    """One look at what has changed. Make it before results are recorded, and then `conclude`."""

    def __init__(self, store: Store, settings: Settings, server: str | None) -> None:
        self._store = store
        self._settings = settings
        self._server = server if settings.incidents else None
        self._last_known_result = self._store.results.last_id()
        self._began_at = clock.now()
        self._transient = transient_checks(store)

    def conclude(self, *, silence: bool = False, full: bool = False) -> list[Notice]:
        """Queue the messages and incidents that are due, in the transaction of the results.

        Look for `silence` only once all that has been reported is recorded.
        """
        situation = Situation(self._store, self._transient)
        news = NewsWriter(situation, self._settings.datahub_ui)
        channels = channels_in(self._settings.alerts)
        silence = silence and any("silent" in each.all_outcomes for each in channels)
        check_states = [
            each for each in situation.check_states(of_all=silence) if each.evaluated_at
        ]
        by_key = {each.check: each for each in check_states}
        for channel in channels:
            is_new = self._store.channels.find(channel.key) is None
            queue = self._store.channels.open(channel.key, channel.name, self._last_known_result)
            if channel.is_log:
                again = _failed_again(by_key, queue)
                changes = list(_changes(situation, check_states, channel, queue, silence, again))
                for rows in self._rows_to_log(situation, channel, queue, changes):
                    _enqueue(queue, news.tables(rows, in_full=False), situation.now)
                continue
            suppression = Suppression(
                self._store, situation, by_key, queue, by_cause=channel.groups_by_cause
            )
            found = _changes(situation, check_states, channel, queue, silence, suppression.due)
            changes = list(filter(suppression.admits, found))
            for group in self._groups_to_tell(situation, suppression, changes, is_new):
                _note(queue, group)
                _enqueue(queue, news.tables(group, in_full=True), situation.now)
            suppression.save()
        if channels:
            self._store.mutes.expire(situation.now)
        if self._server:
            writer = IncidentWriter(self._store, self._server, situation.now)
            checks = [each for each in check_states if not is_run_key(each.check)]
            Incidents(self._store, self._server, situation, writer).follow(checks)
            RunIncidents(self._store, self._server, situation, writer).follow()
            writer.refresh(0 if full else self._settings.refresh_days)
        days = self._settings.retention_days
        reason = f"alerts deleted after waiting {days:g} days"
        lost = self._store.channels.expire(days)
        return [Notice("warning", name, f"{reason}: {count:,}") for name, count in lost]

    def _groups_to_tell(
        self,
        situation: Situation,
        suppression: Suppression,
        changes: list[CheckChange],
        is_new: bool,
    ) -> Iterator[list[CheckChange]]:
        """The changes of each run, except for a task that may still report more."""
        groups = self._by_run(situation, changes, is_new, suppression.after_a_mute)
        for run, group in sorted(
            groups.items(), key=lambda e: (suppression.depth(e[1]), e[1][0].at)
        ):
            is_recent = situation.now - group[0].at < WAIT_FOR_A_TASK
            is_early = run and is_recent and situation.is_running(group[0])
            if not is_early and (due := suppression.unsuppressed(group)):
                yield due

    def _by_run(
        self,
        situation: Situation,
        changes: list[CheckChange],
        is_new: bool,
        after_a_mute: Collection[str],
    ) -> dict[object, list[CheckChange]]:
        """The changes that make one message. What no present run has caused is under None."""
        groups: dict[object, list[CheckChange]] = defaultdict(list)
        of_pipeline: dict[str | None, object] = {}
        for change in sorted(changes, key=lambda each: (each.kind != "check", each.at)):
            # One invocation of dbt covers several packages, and one script several pipelines.
            is_shared = change.tool in ("dbt", "python")
            run: object = change.run if is_shared else (change.pipeline, change.run)
            if change.kind == "task":
                run = of_pipeline.get(change.pipeline, run)
            is_overdue = change.urn in after_a_mute or change.state == "silent"
            if is_new and change.kind == "check":
                is_overdue |= situation.latest(change.urn).id <= self._last_known_result
            elif is_new:  # Runs have no ids, so one is new only beside its new results.
                is_overdue |= run not in groups
            if is_overdue or change.run == _RECOVERED:
                run = None
            elif change.kind == "check":
                of_pipeline[change.pipeline] = run
            groups[run].append(change)
        return groups

    def _rows_to_log(
        self,
        situation: Situation,
        channel: Channel,
        queue: ChannelQueue,
        changes: list[CheckChange],
    ) -> Iterator[list[CheckChange]]:
        """In batches, the failures that are new to the store, and the standing ones not logged."""
        _note(queue, changes)
        wanted = channel.all_outcomes
        found = [each for each in changes if each.state in wanted]
        results = self._store.results
        troubles = results.troubles_after(queue.advance(results.last_id()))
        for check, result in (
            *((situation.check(each.check), each) for each in troubles),
            *situation.run_checks.recorded_since(self._began_at),
        ):
            state = state_of(result)
            if check and state in channel.outcomes_for(situation.subject(check)):
                found.append(situation.change(check, result, state, None))
        rows = list({(each.urn, each.at, each.run, each.state): each for each in found}.values())
        for start in range(0, len(rows), _ROWS_IN_A_MESSAGE):
            yield rows[start : start + _ROWS_IN_A_MESSAGE]


def _failed_again(states: Mapping[str, CheckState], queue: ChannelQueue) -> set[str]:
    """The models and tasks with a later run than the one that a log has."""
    told = ((key, at) for key, (_, at) in queue.told().items() if is_run_key(key) and key in states)
    return {key for key, at in told if states[key].evaluated_at != at}


def _changes(
    situation: Situation,
    check_states: Sequence[CheckState],
    channel: Channel,
    queue: ChannelQueue,
    silence: bool,
    again: Collection[str],
) -> Iterator[CheckChange]:
    """What differs from what the channel was told, and what it is to hear `again`."""
    told = {urn: _as_state(state) for urn, (state, _) in queue.told().items()}
    # A check that was deleted has not recovered, so there is nothing to say of it.
    for gone in sorted(told.keys() - {each.check for each in check_states}):
        queue.forget(gone)
        ended = situation.transient.get(gone)
        if ended and not any(_takes_over(ended, each) for each in check_states):
            recovered = Result(gone, ended.table, situation.now, _RECOVERED, Outcome.PASS)
            yield situation.change(ended, recovered, "pass", told[gone])
    for judged in check_states:
        previous = told.get(judged.check)
        found = _as_state(judged.evaluated.value)
        is_silent = judged.silent and (silence or previous == "silent")
        if (previous or is_silent or found != "pass") and (check := situation.check(judged.check)):
            wanted = channel.outcomes_for(situation.subject(check))
            if previous == "warn" and previous not in wanted:
                queue.forget(check.urn)  # It was told as a recovery.
                previous = None
            state = _as_heard(found, is_silent, previous, wanted)
            if state == previous == "warn" and check.urn in again:
                previous = None  # Or it would read as a recovery.
            if state and (state != previous or check.urn in again):
                latest = situation.latest(check.urn)
                if state == "silent" or not latest.quiet:
                    yield situation.change(check, latest.result, state, previous)


def _as_state(word: str) -> State:
    return STATES[STATES.index(word)]


def _takes_over(ended: Check, judged: CheckState) -> bool:
    """Whether the error that ended lives on as a failure of one of the table's own checks."""
    troubles = (Health.ERROR, Health.FAIL) if ended.tool == "dbt" else (Health.ERROR,)
    return judged.table == ended.table and judged.evaluated in troubles


def _as_heard(
    found: State, is_silent: bool, previous: State | None, wanted: Collection[str]
) -> State | None:
    """The state to tell a channel that wants only some, and was last told `previous`."""
    for state in STATES:
        if state in wanted and (state == found or (state == "silent" and is_silent)):
            return state
    if previous is None or (is_silent and previous == "silent"):
        return None
    # Whoever heard of trouble hears of its end. Other trouble is no end, except to a silence.
    return found if found in ("pass", "warn") or previous == "silent" else None


def _note(queue: ChannelQueue, changes: Sequence[CheckChange]) -> None:
    for change in changes:
        if change.state == "pass":
            queue.forget(change.urn)
        else:
            queue.tell(change.urn, change.state, change.at)


def _enqueue(queue: ChannelQueue, tables: Sequence[TableNews], now: int) -> None:
    message = Message(
        id=uuid.uuid4().hex, title=wording.title(tables), at=now, tables=tuple(tables)
    )
    queue.add(now, msgspec.json.encode(message))
