"""The databases that can hold a store. All that differs between them is in this package."""

from lineferry.store.engines.base import FORMAT_VERSION, Engine, SqlConnection

__all__ = ["FORMAT_VERSION", "Engine", "SqlConnection"]
