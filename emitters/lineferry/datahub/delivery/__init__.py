"""Empties the outbox. Only this package talks to DataHub."""
