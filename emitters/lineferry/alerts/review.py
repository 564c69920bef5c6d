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
from lineferry.alerts.holding import Holding
from lineferry.alerts.incident_writer import IncidentWriter
from lineferry.alerts.incidents import Incidents
from lineferry.alerts.message import STATES, CheckChange, Message, State
from lineferry.alerts.routing import Channel, channels_in
from lineferry.alerts.run_incidents import RunIncidents
from lineferry.alerts.situation import Situation, state_of, transient_checks
from lineferry.config.settings import Settings
from lineferry.model import Check, Outcome, Result
from lineferry.queries import Health
from lineferry.queries.health import CheckState
from lineferry.store import Store
from lineferry.store.channels import ChannelQueue
from lineferry.summary import Notice

PATIENCE_WITH_A_TASK = 5 * 60_000
"""How long a result waits for the other results of its task, so that they make one message."""

_ROWS_IN_A_MESSAGE = 500
_MENDED = "mended"


class Review:
    """Make it before the results are recorded, and `conclude` it within their transaction."""

    def __init__(self, store: Store, settings: Settings, server: str | None) -> None:
        self._store = store
        self._settings = settings
        self._server = server if settings.incidents else None
        self._last_known_result = self._store.results.last_id()
        self._began_at = clock.now()
        self._transient = transient_checks(store)

    def conclude(self, *, silence: bool = False, full: bool = False) -> list[Notice]:
        """Look for `silence` only once all that has been reported is recorded."""
        situation = Situation(self._store, self._settings.datahub_ui, self._transient)
        channels = channels_in(self._settings.alerts)
        silence = silence and any("silent" in each.all_outcomes for each in channels)
        check_states = [
            each for each in situation.check_states(of_all=silence) if each.evaluated_at
        ]
        by_key = {each.check: each for each in check_states}
        for channel in channels:
            is_new = self._store.channels.find(channel.key) is None
            box = self._store.channels.open(channel.key, channel.name, self._last_known_result)
            if channel.is_log:
                again = _failed_again(by_key, box)
                changes = list(_changes(situation, check_states, channel, box, silence, again))
                self._log(situation, channel, box, changes)
                continue
            holding = Holding(self._store, situation, by_key, box, by_cause=channel.groups_by_cause)
            found = _changes(situation, check_states, channel, box, silence, holding.due)
            self._announce(situation, box, holding, list(filter(holding.admits, found)), is_new)
            holding.save()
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

    def _announce(
        self,
        situation: Situation,
        box: ChannelQueue,
        holding: Holding,
        changes: list[CheckChange],
        is_new: bool,
    ) -> None:
        groups = self._by_run(situation, changes, is_new, holding.after_a_mute)
        for run, group in sorted(groups.items(), key=lambda e: (holding.depth(e[1]), e[1][0].at)):
            is_recent = situation.now - group[0].at < PATIENCE_WITH_A_TASK
            is_early = run and is_recent and situation.is_running(group[0])
            if not is_early and (news := holding.sift(group)):
                _note(box, news)
                _queue(box, situation, news, in_full=True)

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
            if is_overdue or change.run == _MENDED:
                run = None
            elif change.kind == "check":
                of_pipeline[change.pipeline] = run
            groups[run].append(change)
        return groups

    def _log(
        self, situation: Situation, channel: Channel, box: ChannelQueue, changes: list[CheckChange]
    ) -> None:
        """Every failure that is new to the store, and the standing ones that the log lacks."""
        _note(box, changes)
        wanted = channel.all_outcomes
        found = [each for each in changes if each.state in wanted]
        results = self._store.results
        troubles = results.troubles_after(box.advance(results.last_id()))
        for check, result in (
            *((situation.check(each.check), each) for each in troubles),
            *situation.run_checks.recorded_since(self._began_at),
        ):
            state = state_of(result)
            if check and state in channel.outcomes_for(situation.subject(check)):
                found.append(situation.change(check, result, state, None))
        rows = list({(each.urn, each.at, each.run, each.state): each for each in found}.values())
        for start in range(0, len(rows), _ROWS_IN_A_MESSAGE):
            _queue(box, situation, rows[start : start + _ROWS_IN_A_MESSAGE], in_full=False)


def _failed_again(states: Mapping[str, CheckState], box: ChannelQueue) -> set[str]:
    """The models and tasks with a later run than the one that a log has."""
    told = ((key, at) for key, (_, at) in box.told().items() if is_run_key(key) and key in states)
    return {key for key, at in told if states[key].evaluated_at != at}


def _changes(
    situation: Situation,
    check_states: Sequence[CheckState],
    channel: Channel,
    box: ChannelQueue,
    silence: bool,
    again: Collection[str],
) -> Iterator[CheckChange]:
    """What differs from what the channel was told, and what it is to hear `again`."""
    told = {urn: _as_state(state) for urn, (state, _) in box.told().items()}
    # A check that was deleted has not recovered, so there is nothing to say of it.
    for gone in sorted(told.keys() - {each.check for each in check_states}):
        box.forget(gone)
        ended = situation.transient.get(gone)
        if ended and not any(_takes_over(ended, each) for each in check_states):
            mended = Result(gone, ended.table, situation.now, _MENDED, Outcome.PASS)
            yield situation.change(ended, mended, "pass", told[gone])
    for judged in check_states:
        previous = told.get(judged.check)
        found = _as_state(judged.evaluated.value)
        is_silent = judged.silent and (silence or previous == "silent")
        if (previous or is_silent or found != "pass") and (check := situation.check(judged.check)):
            wanted = channel.outcomes_for(situation.subject(check))
            if previous == "warn" and previous not in wanted:
                box.forget(check.urn)  # It was told as a recovery.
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
    """Then the error, or a dbt task's failure, has only moved to the table's own checks."""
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


def _note(box: ChannelQueue, changes: Sequence[CheckChange]) -> None:
    for change in changes:
        if change.state == "pass":
            box.forget(change.urn)
        else:
            box.tell(change.urn, change.state, change.at)


def _queue(
    box: ChannelQueue, situation: Situation, changes: Sequence[CheckChange], *, in_full: bool
) -> None:
    tables, now = tuple(situation.news(changes, in_full=in_full)), situation.now
    message = Message(id=uuid.uuid4().hex, title=wording.title(tables), at=now, tables=tables)
    box.add(now, msgspec.json.encode(message))
