"""Where the store is: a file in the home, or a schema in PostgreSQL."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from lineferry.config.home import Home, find_home
from lineferry.config.remote import refuse_remote
from lineferry.errors import InputError

FILE_NAME = "store.sqlite"
STORE_VARIABLE = "LINEFERRY_STORE"

# Airflow's own URL names a driver after a plus sign.
_URL = re.compile(
    r"postgres(?:ql)?(?:\+\w+)?://(?P<login>[^/?]*@)?(?P<place>[^@?]*)(?:\?(?P<options>.*))?",
    re.IGNORECASE,
)
_HOST = re.compile(r"(?:\[.*]|[^:]*)(?::\d+)?")
_SCHEMA = re.compile(r"[a-z_][a-z0-9_]{0,62}")


@dataclass(frozen=True)
class StoreUrl:
    """A schema in PostgreSQL. As text it has neither login nor options."""

    place: str
    schema: str
    connection: str = field(repr=False, compare=False)
    """The URL for the driver, with its password."""

    def __str__(self) -> str:
        return f"postgresql://{self.place} (schema {self.schema})"


StoreLocation = Path | StoreUrl


def find_store(home: Home = None) -> StoreLocation:
    refuse_remote()  # An empty store on this machine would give wrong answers.
    if url := os.environ.get(STORE_VARIABLE, "").strip():
        return parse_store_url(url, STORE_VARIABLE)
    return find_home(home) / FILE_NAME


def parse_store_url(url: str, name: str) -> StoreUrl:
    """Take a store's URL apart. Messages call it `name`, as the URL may hold a password."""
    found = _URL.fullmatch(url)
    hosts = found["place"].partition("/")[0].split(",") if found else []
    if not found or not all(map(_HOST.fullmatch, hosts)):
        raise InputError(
            f"{name} is not a PostgreSQL URL. Write it as postgresql://user:password@host/name. "
            "In the password, write %40 for an @, %2F for a slash and %3F for a question mark."
        )
    options = [each for each in (found["options"] or "").split("&") if each]
    schemas = [unquote(each[7:]) for each in options if each.startswith("schema=")]
    schema = schemas[-1] if schemas else "lineferry"
    if not _SCHEMA.fullmatch(schema) or schema == "public":
        raise InputError(
            f"{name}: give the store a `schema` of its own, named in lower-case letters, digits "
            "and underscores."
        )
    others = "&".join(each for each in options if not each.startswith("schema="))
    login = (found["login"] or "").removesuffix("@").replace("@", "%40")
    address = f"{login}@{found['place']}" if login else found["place"]
    return StoreUrl(found["place"], schema, f"postgresql://{address}?{others}".removesuffix("?"))


def where(location: StoreLocation) -> str:
    """The place that a user would name: for a home's store, the home."""
    if isinstance(location, Path) and location.name == FILE_NAME:
        return str(location.parent)
    return str(location)
