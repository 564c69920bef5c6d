"""Keeps the credentials that producers let slip out of names and notices."""

import re

# On Azure, what stands before the `@` is a container.
_USER = re.compile(r"^(?!abfss?:|wasbs?:)([\w+.:-]+://)(?:[^/@:]*:(?!\d+/).*|[^/]*)@", re.I)
_PARAMETERS = re.compile(r"\?[\w.-]+=.*|(?<=[\w\]]);[\w ]+=.*", re.DOTALL)


def bare_uri(uri: str) -> str:
    """`postgres://me:pw@host/db?sslpassword=pw` is `postgres://host/db`."""
    uri = uri.strip()
    return _PARAMETERS.sub("", _USER.sub(r"\1", uri)) if "://" in uri else uri
