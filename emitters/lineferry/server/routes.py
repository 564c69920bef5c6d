"""The table of operations, from which come the routes and the OpenAPI document.

A public member of `Catalog` is here by itself. Any other function needs `@served` and a line below.
"""

from lineferry.client.operations import Operation, queries_of
from lineferry.doctor import diagnose
from lineferry.pipeline import backlog, spool_backlog
from lineferry.pipeline.mute import mute, unmute
from lineferry.pipeline.retire import retire
from lineferry.pipeline.verify import verify
from lineferry.queries import Catalog
from lineferry.queries.naming_settings import naming_settings
from lineferry.report.writing import report_content

UPLOADS = "/uploads"

_SERVED = (
    retire,
    mute,
    unmute,
    report_content,
    diagnose,
    verify,
    backlog.list_backlogs,
    backlog.list_alert_backlogs,
    backlog.retry,
    backlog.drop,
    backlog.drop_alerts,
    spool_backlog.store_backlogs,
    spool_backlog.clear_store_set_aside,
    naming_settings,
)

OPERATIONS: dict[str, Operation] = {
    each.path: each
    for each in (*queries_of(Catalog).values(), *(vars(f)["operation"] for f in _SERVED))
}
