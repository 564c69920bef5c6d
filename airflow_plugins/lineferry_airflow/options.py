"""What airflow.cfg says. The `[datahub]` section still counts, so that switching keeps the URNs."""

import json
import os
import re

from lineferry.errors import InputError
from lineferry_airflow import compat

_KEYS = ("enabled", "conn_id", "cluster", "platform_instance", "dag_filter_str")
_VARIABLE_PREFIX = "AIRFLOW__LINEFERRY__"


def is_enabled() -> bool:
    return bool(compat.find("conf").getboolean("lineferry", "enabled", fallback=True))


def conn_id() -> str:
    """The id of DataHub's connection. Of a list, as DataHub's plugin takes, it is the first."""
    return (_option("conn_id") or "datahub_rest_default").split(",")[0].strip()


def flow_placement() -> dict[str, str]:
    """The parts of a DAG's URN. Whatever is left out comes from lineferry's settings."""
    parts = {"cluster": _option("cluster"), "platformInstance": _option("platform_instance")}
    return {key: value for key, value in parts.items() if value}


def reports_dag(dag_id: str) -> bool:
    """Whether `dag_filter_str` lets the DAG through."""
    try:
        given = json.loads(_option("dag_filter_str") or "{}")
        flags = re.IGNORECASE if given.get("ignoreCase", True) else 0

        def matches(patterns: str | list[str]) -> bool:
            listed = [patterns] if isinstance(patterns, str) else patterns
            return any(re.match(each, dag_id, flags) for each in listed)

        return matches(given.get("allow", ".*")) and not matches(given.get("deny", []))
    except (ValueError, TypeError, AttributeError, re.error) as error:
        raise InputError(
            f"Airflow's option `dag_filter_str` cannot be read ({error}). "
            'Write it like {"allow": ["shop_.*"], "deny": [".*_test"]}.'
        ) from None


def mistakes() -> list[str]:
    """A sentence for each key of the `[lineferry]` section that means nothing."""
    conf = compat.find("conf")
    keys = set(conf.options("lineferry")) if conf.has_section("lineferry") else set()
    places = {key: f"`{key}` in [lineferry] of airflow.cfg" for key in keys - set(conf.defaults())}
    for name in os.environ:
        if name.startswith(_VARIABLE_PREFIX):
            places[name.removeprefix(_VARIABLE_PREFIX).lower()] = name
    return [
        f"lineferry does not know {place}, and ignores it. {_advice(key)}"
        for key, place in sorted(places.items())
        if key not in _KEYS
    ]


def _advice(key: str) -> str:
    from difflib import get_close_matches

    near = get_close_matches(key, _KEYS, n=1)
    return f"Did you mean `{near[0]}`?" if near else f"The options are {', '.join(_KEYS)}."


def _option(key: str) -> str | None:
    conf = compat.find("conf")
    value = conf.get("lineferry", key, fallback=None) or conf.get("datahub", key, fallback=None)
    return (value or "").strip() or None
