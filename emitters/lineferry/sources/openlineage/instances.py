"""The instances of a mapped task share a check, and one's pass must not hide another's failure."""

from collections.abc import Iterator

import msgspec

from lineferry.model import MemoryRecord, Outcome
from lineferry.sources.openlineage.records import ReportedCheck

_GRAVITY = {Outcome.WARN: 1, Outcome.ERROR: 2, Outcome.FAIL: 3}


class InstanceFindings(MemoryRecord):
    """What the instances in one DAG run found for one check, each with its map index."""

    stored_as = "openlineage instances"
    lasting = False

    found: list[tuple[int, ReportedCheck]] = []

    def add(self, index: int, finding: ReportedCheck) -> None:
        if (index, finding) not in self.found:
            self.found.append((index, finding))

    def verdicts(self) -> Iterator[ReportedCheck]:
        """Each finding, made as bad as the worst that stood at its time. A retry mends its own."""
        standing: dict[int, ReportedCheck] = {}
        for index, finding in sorted(self.found, key=lambda each: (each[1].at, each[0])):
            standing.pop(index, None)
            if _gravity(finding):
                standing[index] = finding
            culprit = max(standing, key=lambda each: _gravity(standing[each]), default=index)
            worst = standing.get(culprit, finding)
            if _gravity(worst) > _gravity(finding):
                cause = f"Map index {culprit}: {worst.message or worst.outcome.value}"
                finding = msgspec.structs.replace(
                    worst, at=finding.at, run_id=finding.run_id, message=cause
                )
            yield finding


def _gravity(finding: ReportedCheck) -> int:
    return _GRAVITY.get(finding.outcome, 0)
