"""What a change to a dbt project does downstream, found from two manifests and no warehouse.

`versions` reads the two, and `pairing` lines them up. `edits` finds what was edited, and `reach`
the nodes below that. For each of them `analysis` evaluates both versions of the SQL (`tables`,
`building`), compares them (`differences`) and decides the effect (`effects`). `assessment` adds
what the store knows beyond dbt.
"""

from lineferry.impact.answers import Impact, ModelImpact
from lineferry.impact.assessment import assess_impact

__all__ = ["Impact", "ModelImpact", "assess_impact"]
