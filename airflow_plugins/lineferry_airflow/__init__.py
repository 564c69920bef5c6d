"""lineferry inside Airflow. Installing the package turns its listener on.

The names below are the public API. Each is imported on first use, because every Airflow process
imports this package and must not pay for the operators.
"""

from typing import TYPE_CHECKING

from lineferry._util.lazy import names_on_demand

if TYPE_CHECKING:
    from lineferry_airflow.entities import Dataset as Dataset
    from lineferry_airflow.entities import Urn as Urn
    from lineferry_airflow.operators.branch import CheckBranchOperator as CheckBranchOperator
    from lineferry_airflow.operators.dbt_build import DbtBuildOperator as DbtBuildOperator
    from lineferry_airflow.operators.dbt_docs import DbtDocsOperator as DbtDocsOperator
    from lineferry_airflow.operators.flush import FlushOperator as FlushOperator
    from lineferry_airflow.operators.gate import GateOperator as GateOperator
    from lineferry_airflow.operators.ingest import IngestOperator as IngestOperator
    from lineferry_airflow.operators.soda_scan import SodaScanOperator as SodaScanOperator
    from lineferry_airflow.transport import SpoolTransport as SpoolTransport

_MODULES = {
    "CheckBranchOperator": "operators.branch",
    "Dataset": "entities",
    "DbtBuildOperator": "operators.dbt_build",
    "DbtDocsOperator": "operators.dbt_docs",
    "FlushOperator": "operators.flush",
    "GateOperator": "operators.gate",
    "IngestOperator": "operators.ingest",
    "SodaScanOperator": "operators.soda_scan",
    "SpoolTransport": "transport",
    "Urn": "entities",
}
__all__ = list(_MODULES)

if not TYPE_CHECKING:
    __getattr__ = names_on_demand(__name__, _MODULES)
