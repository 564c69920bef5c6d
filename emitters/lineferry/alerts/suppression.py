"""Holds back alerts that are muted, or that follow from a failure that the channel was told of.

What is held back is not noted as told, and a reminder says when it is due.
"""

from collections.abc import Collection, Mapping, Sequence

from lineferry.alerts.message import CheckChange
from lineferry.alerts.situation import Situation
from lineferry.queries import Health
from lineferry.queries.health import CheckState
from lineferry.store import Store
from lineferry.store.channels import ChannelQueue
from lineferry.store.reminders import Reminder

_FAILING = ("fail", "error")


class Suppression:
    """Decides what to hold back, for one channel and one review. Call `save` at its end."""

    def __init__(
        self,
        store: Store,
        situation: Situation,
        states: Mapping[str, CheckState],
        queue: ChannelQueue,
        *,
        by_cause: bool,
    ) -> None:
        self._store = store
        self._situation = situation
        self._states = states
        self._channel = queue.channel
        self._by_cause = by_cause
        self._failing_tables = {each.table for each in states.values() if each.evaluated.failing}
        self._saved = store.reminders.of(queue.channel)
        told = {key: state for key, (state, _) in queue.told().items() if self._is_troubled(key)}
        self._reminders = {key: each for key, each in self._saved.items() if self._is_troubled(key)}
        self.after_a_mute = {key for key in states if situation.was_muted(key)}
        self._reminders |= {key: Reminder() for key in told if key in self.after_a_mute}
        self._told_tables: set[str | None] = set()
        """The tables of whose failure the channel knows."""
        # Its recovery takes back all that a failure's message said.
        self._note_told(
            {k: e for k, e in told.items() if e not in _FAILING or states[k].evaluated.failing}
        )
        self._waiting = {key for key, each in self._reminders.items() if self._waits(key, each)}

    @property
    def due(self) -> Collection[str]:
        """What is to be told again, even if the channel has heard of it before."""
        return self._reminders.keys() - self._waiting

    def admits(self, change: CheckChange) -> bool:
        """Whether the change is neither muted nor waiting for its cause to recover."""
        is_waiting = change.urn in self._waiting and _may_follow(change)
        return not (is_waiting or self._situation.is_muted(change.urn))

    def depth(self, group: Sequence[CheckChange]) -> int:
        """How many tables fail upstream of the group. The group with the fewest is told first."""
        return min(len(self._failing_above(change)) for change in group)

    def unsuppressed(self, group: Sequence[CheckChange]) -> list[CheckChange]:
        """Those to tell now. A failure in the same message as its cause is listed with it."""
        kept = []
        for change in group:
            above = self._failing_above(change)
            if known := next((table for table in above if table in self._told_tables), None):
                self._remind(change.urn, known)
                continue
            kept.append(change)
            self._reminders.pop(change.urn, None)
            if above and (named := self._situation.cause_of(self._states[change.urn].table)):
                self._remind(change.urn, named.urn)
        self._note_told({change.urn: change.state for change in kept})
        return kept

    def save(self) -> None:
        if self._reminders != self._saved:
            self._store.reminders.replace(self._channel, self._reminders)

    def _is_troubled(self, key: str) -> bool:
        state = self._states.get(key)
        return state is not None and (state.evaluated is not Health.PASS or state.silent)

    def _note_told(self, told: Mapping[str, str]) -> None:
        """Note the tables that these messages name as failing, themselves or as a cause."""
        self._told_tables.update(self._states[key].table for key in told if told[key] in _FAILING)
        self._told_tables.update(
            self._reminders[key].cause for key in told if key in self._reminders
        )

    def _waits(self, key: str, reminder: Reminder) -> bool:
        """Whether it is still held back: while its cause fails, and then until it runs again."""
        if reminder.cause is None:
            return False
        if reminder.cause in self._failing_tables:
            return self._by_cause and reminder.cause in self._told_tables
        recovery = self._situation.recovery(reminder.cause, reminder.since)
        latest = self._situation.latest(key).result
        return self._by_cause and latest.at < recovery.at and latest.run != recovery.run

    def _failing_above(self, change: CheckChange) -> list[str]:
        if not (self._by_cause and _may_follow(change)):
            return []
        table = self._states[change.urn].table
        return self._situation.causes.failing_above(table) if self._has_other(table) else []

    def _has_other(self, table: str) -> bool:
        return len(self._failing_tables) > (table in self._failing_tables)

    def _remind(self, key: str, cause: str) -> None:
        self._reminders[key] = Reminder(cause, self._situation.causes.streak(cause).since)


def _may_follow(change: CheckChange) -> bool:
    """Whether it may be held back. A silent check may not, as no result would release it."""
    return not change.is_recovery and change.state != "silent"
