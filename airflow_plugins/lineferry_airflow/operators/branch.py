"""Takes one of two paths, by the results that this DAG run has produced."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from lineferry_airflow import compat, tries
from lineferry_airflow.operators.base import as_list

if TYPE_CHECKING:
    BaseBranchOperator = Any
else:
    BaseBranchOperator = compat.find("BaseBranchOperator")

_BAD = ("warn", "fail", "error", "skipped")
_EVALUATED = ("pass", "warn", "fail", "error")


class CheckBranchOperator(BaseBranchOperator):
    """Follow `on_pass` if the checks before this task are good, and otherwise `on_fail`.

    It reads the XCom `outcomes`, which Python checks and lineferry's operators push, of every task
    upstream as far as the branch before, or else of `check_tasks`. The fail path is taken if an
    outcome is in `fail_on`, if one of those tasks failed, if there is no result, or if one of
    `check_tasks` has none.
    """

    ui_color = "#d7ebf5"

    def __init__(
        self,
        *,
        on_pass: str | Sequence[str],
        on_fail: str | Sequence[str] = (),
        check_tasks: str | Sequence[str] = (),
        fail_on: Collection[str] = ("fail", "error"),
        trigger_rule: str = "all_done",
        **kwargs: Any,
    ) -> None:
        super().__init__(trigger_rule=trigger_rule, **kwargs)
        if not set(fail_on) <= set(_BAD):
            raise ValueError(f"`fail_on` must be a list of any of {', '.join(_BAD)}.")
        self.on_pass = as_list(on_pass)
        self.on_fail = as_list(on_fail)
        self.check_tasks = as_list(check_tasks)
        self.fail_on = tuple(fail_on)

    def choose_branch(self, context: Any) -> list[str] | None:
        self._check_wiring()
        if objections := list(self._objections(context)):
            self.log.warning("Taking the fail path: %s.", "; ".join(objections))
            return self.on_fail or None
        self.log.info("Taking the pass path.")
        return self.on_pass or None

    def _check_wiring(self) -> None:
        """Raise if a named task is not where it must be, even on the path that is not taken."""
        for named, known, place in (
            (self.on_pass + self.on_fail, self.downstream_task_ids, "directly after"),
            (self.check_tasks, self.get_flat_relative_ids(upstream=True), "before"),
        ):
            if stray := sorted(set(named) - set(known)):
                raise compat.find("AirflowException")(
                    f"No task `{stray[0]}` comes {place} {self.task_id}. "
                    f"Use one of: {', '.join(sorted(known))}."
                )

    def _objections(self, context: Any) -> Iterator[str]:
        """Each reason for taking the fail path."""
        tasks = self.check_tasks or self._tasks_since_the_last_branch()
        if tasks:
            failed = compat.unsuccessful_tasks(context, tasks)
            yield from (f"{task} did not succeed" for task in sorted(failed))
        counts = {task: _outcomes_of(task, context["ti"]) for task in tasks}
        for task, own in counts.items():
            if bad := [f"{own[each]:,} {each}" for each in self.fail_on if own[each]]:
                yield f"{task} has {', '.join(bad)}"
        judged = {task for task, own in counts.items() if any(own[each] for each in _EVALUATED)}
        if not judged:
            yield "no task before this one has a check result"
        else:
            yield from (f"{task} has no result" for task in self.check_tasks if task not in judged)

    def _tasks_since_the_last_branch(self) -> list[str]:
        """The tasks upstream as far as an earlier branch, which has dealt with those before it."""
        found: set[str] = set()
        waiting = list(self.upstream_list)
        while waiting:
            task = waiting.pop()
            if task.task_id not in found and not isinstance(task, CheckBranchOperator):
                found.add(task.task_id)
                waiting += task.upstream_list
        return sorted(found)


def _outcomes_of(task_id: str, task_instance: Any) -> Counter[str]:
    """A task's count of each outcome, summed over its mapped instances."""
    pulled = task_instance.xcom_pull(task_ids=task_id, key=tries.OUTCOMES)
    is_several = isinstance(pulled, Sequence) and not isinstance(pulled, str)
    counts: Counter[str] = Counter()
    for each in pulled if is_several else [pulled]:
        if isinstance(each, Mapping):
            counts.update({word: n for word, n in each.items() if isinstance(n, int)})
    return counts
