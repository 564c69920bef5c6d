"""One attempt at one batch, on either connection."""

from collections.abc import Sequence

from lineferry.datahub.delivery.changes import changes_for
from lineferry.datahub.delivery.client import Change, Client
from lineferry.datahub.delivery.platforms import PlatformNames
from lineferry.store.outbox import Proposal


def post_batch(batch: Sequence[Proposal], client: Client, platforms: PlatformNames) -> list[Change]:
    """Send the changes that the batch comes to, after naming their platforms, and return them."""
    if changes := list(changes_for(batch, client)):
        platforms.offer_for(changes)
        client.send(changes)
    return changes
