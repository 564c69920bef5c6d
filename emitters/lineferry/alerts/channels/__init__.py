"""One module for each type of channel, imported only when there is something to send to it."""

from importlib import import_module
from typing import Protocol

from lineferry._util.lazy import require_extra
from lineferry.alerts.message import Message
from lineferry.config.alerts import AnyRoute

_CLIENTS = {
    "email": "EmailClient",
    "slack": "SlackClient",
    "sql": "SqlLogClient",
    "webhook": "WebhookClient",
}


class ChannelClient(Protocol):
    def send(self, message: Message) -> str | None:
        """Make one attempt. Raise a `RequestError`, or return what was amiss though it went."""

    def close(self) -> None: ...


def open_client(options: AnyRoute) -> ChannelClient:
    if options.type == "sql":
        require_extra("sql-log", "sqlalchemy")
    module = import_module(f"{__name__}.{options.type}")
    client: ChannelClient = getattr(module, _CLIENTS[options.type])(options)
    return client
