"""A source turns one tool's output into facts. It knows nothing of DataHub or the store."""

from lineferry.sources.base import (
    Context,
    Download,
    Downloading,
    Packing,
    Reading,
    ScopedFact,
    SourceType,
    within,
)

__all__ = [
    "Context",
    "Download",
    "Downloading",
    "Packing",
    "Reading",
    "ScopedFact",
    "SourceType",
    "within",
]
