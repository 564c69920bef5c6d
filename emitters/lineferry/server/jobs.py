"""What the server hands to a worker process, and what comes back."""

import struct
from typing import Annotated

from msgspec import Meta, Struct

from lineferry.client.messages import LARGEST_PAGE
from lineferry.report.parts import Part
from lineferry.server.bodies import SizeLimit
from lineferry.server.paging import USUAL_PAGE

LENGTH = struct.Struct("!Q")
"""Goes before each message."""

BEHIND = 0
"""In place of a status: the spool must be taken in before this is answered."""


class QueryOptions(Struct, forbid_unknown_fields=True):
    env: Annotated[str | None, Meta(description="Look only in this env.")] = None
    page_size: Annotated[int, Meta(ge=1, le=LARGEST_PAGE)] = USUAL_PAGE
    cursor: Annotated[str | None, Meta(description="The `next` of the page before.")] = None


class UploadOptions(Struct, forbid_unknown_fields=True):
    dry_run: Annotated[bool, Meta(description="Count, but record nothing.")] = False
    full: Annotated[bool, Meta(description="Also send what has not changed.")] = False
    deliver: Annotated[bool, Meta(description="Answer only after trying DataHub too.")] = False


class OperationJob(Struct, tag=True):
    path: str
    options: QueryOptions
    body: bytes
    encoding: str
    limit: SizeLimit
    caught_up: bool = False


class UploadJob(Struct, tag=True):
    options: UploadOptions
    file: str
    """Where the server has put the body."""
    encoding: str
    limit: SizeLimit
    leave_delivery: bool = False
    """Delivery was asked for, but enough workers are at it."""


class OverviewJob(Struct, tag=True):
    pass


class SearchJob(Struct, tag=True):
    """The columns and descriptions of all nodes."""


class PartJob(Struct, tag=True, forbid_unknown_fields=True):
    part: Part
    urns: list[str]


class TakeInJob(Struct, tag=True):
    pass


class GaugesJob(Struct, tag=True):
    pass


PageJob = OverviewJob | SearchJob | PartJob
WorkerJob = OperationJob | UploadJob | PageJob | TakeInJob | GaugesJob


class JobResult(Struct):
    status: int
    body: bytes = b""
    seconds: float = 0
    """What the worker took, without the wait for it."""
