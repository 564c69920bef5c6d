"""The ways in which a proposal may be written to its destination."""

from enum import IntEnum


class Mode(IntEnum):
    """Stored as numbers, which never change."""

    REPLACE = 0
    PATCH = 1
    """Add our items by patch, and take back only those that we added."""
    MERGE = 2
    """The same by reading first, for aspects that not every server can patch."""
    FILL = 3
    """Write only where DataHub has nothing of another writer's."""
    EVENT = 4
    INCIDENT = 5
    """Create it if DataHub has none. Otherwise change nothing but its status, to resolve it."""
    REMOVE = 6
    """Soft-delete a warehouse table, unless another writer has described it."""
