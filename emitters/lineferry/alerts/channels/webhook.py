"""Posts the message as it is."""

from lineferry.alerts.channels.posting import post
from lineferry.alerts.message import Message
from lineferry.config.alerts import Webhook


class WebhookClient:
    def __init__(self, options: Webhook) -> None:
        self._options = options

    def send(self, message: Message) -> None:
        options = self._options
        post(
            options.url,
            message,
            timeout=options.timeout_sec,
            headers={"Idempotency-Key": message.id, **options.headers},
            ca_certificate_path=options.ca_certificate_path,
        )

    def close(self) -> None:
        pass
