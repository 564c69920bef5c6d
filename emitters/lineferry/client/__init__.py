"""The side of a machine that has LINEFERRY_URL in place of a store.

Airflow tasks import `client.http`, so that module needs only the standard library.
"""
