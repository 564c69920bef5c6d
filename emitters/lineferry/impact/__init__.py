"""What a change to a dbt project does downstream, found from two manifests and no warehouse.

impact = assess_impact("target", base="prod")
for model in impact.models:
    print(model.effect.value, model.because)
"""

from lineferry.impact.answers import Impact, ModelImpact
from lineferry.impact.assessment import assess_impact

__all__ = ["Impact", "ModelImpact", "assess_impact"]
