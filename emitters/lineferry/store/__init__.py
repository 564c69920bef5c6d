"""The store: facts for the queries and proposals for DataHub, in SQLite or PostgreSQL."""

from lineferry.store.database import Store

__all__ = ["Store"]
