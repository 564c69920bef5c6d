"""The entry point through which Airflow finds the listener."""

from airflow.plugins_manager import AirflowPlugin

from lineferry_airflow import compat, options
from lineferry_airflow.harmless import harmless, log


def _listeners() -> list[object]:
    if cause := compat.why_unsupported():
        log.warning("lineferry's listener is off: %s. Upgrade Airflow to turn it on.", cause)
        return []
    with harmless("check its options"):
        for mistake in options.mistakes():
            log.warning("%s", mistake)
    if not options.is_enabled():
        return []
    from lineferry_airflow.listener import Listener

    return [Listener()]


class LineferryPlugin(AirflowPlugin):
    name = "lineferry"
    listeners = _listeners()
