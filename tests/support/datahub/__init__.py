"""A double of DataHub's metadata server (GMS), for the real SDK to talk to over loopback.

It follows DataHub's Java source and the SDK's schemas; it was not compared with a live server.
"""

from .errors import RefusedError
from .hub import FakeDataHub
from .privileges import admin, editor
from .releases import VERSIONS

__all__ = ["VERSIONS", "FakeDataHub", "RefusedError", "admin", "editor"]
