"""The instances of a mapped task share a check, and one's pass must not hide another's failure."""

from collections.abc import Iterator

import msgspec

from lineferry.model import MemoryRecord, Outcome
from lineferry.sources.openlineage.records import ReportedCheck

_SEVERITY = {Outcome.WARN: 1, Outcome.ERROR: 2, Outcome.FAIL: 3}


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
            if _severity(finding):
                standing[index] = finding
            worst_index = max(standing, key=lambda each: _severity(standing[each]), default=index)
            worst = standing.get(worst_index, finding)
            if _severity(worst) > _severity(finding):
                cause = f"Map index {worst_index}: {worst.message or worst.outcome.value}"
                finding = msgspec.structs.replace(
                    worst, at=finding.at, run_id=finding.run_id, message=cause
                )
            yield finding


def _severity(finding: ReportedCheck) -> int:
    return _SEVERITY.get(finding.outcome, 0)
