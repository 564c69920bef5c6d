"""Lineage and check results from Airflow, dbt and Soda, delivered to DataHub.

The names below are the public API. Each is imported on first use, because code that runs inside
other people's Airflow tasks imports this package and must not pay for the rest of it.
"""

from typing import TYPE_CHECKING

from lineferry._util.lazy import names_on_demand

if TYPE_CHECKING:
    from lineferry.doctor import diagnose as diagnose
    from lineferry.errors import InputError as InputError
    from lineferry.errors import LineferryError as LineferryError
    from lineferry.errors import StoreError as StoreError
    from lineferry.impact import Impact as Impact
    from lineferry.impact import assess_impact as assess_impact
    from lineferry.onboarding.recognition import recipe_for as recipe_for
    from lineferry.onboarding.setup import init as init
    from lineferry.pipeline.flush import flush as flush
    from lineferry.pipeline.ingest import ingest as ingest
    from lineferry.pipeline.mute import Unmuted as Unmuted
    from lineferry.pipeline.mute import mute as mute
    from lineferry.pipeline.mute import unmute as unmute
    from lineferry.pipeline.retire import Retired as Retired
    from lineferry.pipeline.retire import retire as retire
    from lineferry.pipeline.stores import StoreCopy as StoreCopy
    from lineferry.pipeline.stores import backup_store as backup_store
    from lineferry.pipeline.stores import copy_store as copy_store
    from lineferry.pipeline.verify import Verification as Verification
    from lineferry.pipeline.verify import verify as verify
    from lineferry.queries import open_catalog as open_catalog
    from lineferry.report import write_report as write_report
    from lineferry.summary import Summary as Summary

__version__ = "0.2.0"

_MODULES = {
    "Impact": "impact",
    "InputError": "errors",
    "LineferryError": "errors",
    "Retired": "pipeline.retire",
    "StoreCopy": "pipeline.stores",
    "StoreError": "errors",
    "Summary": "summary",
    "Unmuted": "pipeline.mute",
    "Verification": "pipeline.verify",
    "assess_impact": "impact",
    "backup_store": "pipeline.stores",
    "copy_store": "pipeline.stores",
    "diagnose": "doctor",
    "flush": "pipeline.flush",
    "ingest": "pipeline.ingest",
    "init": "onboarding.setup",
    "mute": "pipeline.mute",
    "open_catalog": "queries",
    "recipe_for": "onboarding.recognition",
    "retire": "pipeline.retire",
    "unmute": "pipeline.mute",
    "verify": "pipeline.verify",
    "write_report": "report",
}
__all__ = list(_MODULES)

if not TYPE_CHECKING:
    __getattr__ = names_on_demand(__name__, _MODULES)
