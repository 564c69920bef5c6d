"""The double as a test sees it."""

import json
import ssl
import threading
from collections.abc import Callable
from typing import Any

from . import privileges, views
from .faults import Fault, Faults, Predicate
from .ingestion import Ingestion
from .messages import Reply, Request
from .plain_json import clone
from .releases import parse_release
from .routes import Routes
from .server import HOST, Server
from .snapshot import snapshot
from .state import Aspect, State
from .urns import type_of


class FakeDataHub:
    """Serves while used as a context manager. What its methods return is the caller's to keep."""

    def __init__(
        self,
        version: str | None = "v1.7.0",
        token: str | None = None,
        latency: float = 0.0,
        ssl_context: ssl.SSLContext | None = None,
        trim_unknown_fields: bool = False,
        port: int = 0,
    ) -> None:
        self._state = State()
        self._faults = Faults()
        self._release = parse_release(version)
        self._ingestion = Ingestion(self._state, self._release, trim_unknown_fields)
        self._routes = Routes(version, self._state, self._ingestion, self._faults)
        self._server = Server(self._answer, port, ssl_context)
        self._scheme = "https" if ssl_context else "http"
        self.token = token
        self.may_edit: privileges.MayEdit = privileges.admin
        """Whether the token holds Edit Entity on a URN."""
        self.latency = latency
        self.max_body_bytes: int | None = None
        self.requests: list[Request] = []
        self.proposals = self._ingestion.accepted
        self.skipped = self._ingestion.skipped

    def __enter__(self) -> "FakeDataHub":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.close()
        self._faults.heal()

    @property
    def url(self) -> str:
        return f"{self._scheme}://{HOST}:{self._server.port}"

    def start(self) -> None:
        self._server.start()

    def stop(self) -> None:
        """Refuses new connections and closes open ones. The port and the state are kept."""
        self._server.stop()

    def wipe(self) -> None:
        """Forgets all metadata. `requests`, `proposals` and `skipped` are the test's, and stay."""
        with self._state.lock:
            self._state.wipe()

    def put(self, urn: str, name: str, value: Aspect) -> None:
        """Upserts as another writer: outside `proposals` and the faults. Raises `ValueError`."""
        self._ingestion.upsert_unrecorded(
            {
                "entityType": type_of(urn),
                "entityUrn": urn,
                "changeType": "UPSERT",
                "aspectName": name,
                "aspect": {"value": json.dumps(value), "contentType": "application/json"},
            }
        )

    def aspect(self, urn: str, name: str) -> Aspect | None:
        return self._view(State.aspect, urn, name)

    def urns(self, entity_type: str | None = None) -> set[str]:
        with self._state.lock:
            return {urn for urn in self._state.entities if entity_type in (None, type_of(urn))}

    def events(self, urn: str, name: str = "assertionRunEvent") -> list[Aspect]:
        return self._view(State.events, urn, name)

    def assertions(self, dataset_urn: str) -> dict[str, Aspect]:
        return self._view(views.assertions, dataset_urn)

    def health(self, dataset_urn: str) -> str | None:
        return self._view(views.health, dataset_urn)

    def incidents(self, dataset_urn: str) -> dict[str, Aspect]:
        return self._view(views.incidents, dataset_urn)

    def edges(self, hidden: bool = False) -> set[views.Edge]:
        """(upstream, downstream) pairs; with `hidden`, also those with a missing or removed end."""
        return self._view(views.edges, hidden)

    def column_edges(self) -> set[views.Edge]:
        """Every stored (upstream field, downstream field) pair, with or without a table edge."""
        return self._view(views.column_edges)

    def drawn_column_edges(self) -> set[views.Edge]:
        """Those of `column_edges` that the lineage view shows."""
        return self._view(views.drawn_column_edges, self._release)

    def siblings(self, urn: str) -> set[str]:
        return self._view(views.siblings, urn)

    def snapshot(self) -> dict[str, dict[str, Any]]:
        """URN, then aspect name, then the value; for a time series, its visible events."""
        with self._state.lock:
            return snapshot(self._state)

    @property
    def writes(self) -> list[Request]:
        return [each for each in self.requests if "action=ingestProposal" in each.path]

    @property
    def event_delay(self) -> float:
        """Seconds until an event can be read. Lowering it also hastens those on their way."""
        return self._state.event_delay

    @event_delay.setter
    def event_delay(self, seconds: float) -> None:
        self._state.event_delay = seconds

    def fail(self, kind: int | str, times: int | None = 1, **options: Any) -> None:
        """Strikes the next `times` writes, once earlier faults are spent; None is until `heal`.

        `kind` is an error status, or one of:
          html               200 with a login page; nothing is stored
          json               200 with a proxy's error as JSON; nothing is stored
          gateway            400 with a gateway's error as JSON; nothing is stored
          drip               everything is stored, and the reply's body comes a byte at a time
          drip_head          the same, from the reply's first byte
          hang               everything is stored, but the reply takes `seconds`
          reset              the connection drops; nothing is stored
          reset_after_write  everything is stored, then the connection drops
          timeseries_only    the time series are stored, then 500

        `after=K` lets K writes through first, `reads=True` strikes and counts reads too, and
        `retry_after` sets that header.
        """
        self._faults.add(Fault(kind, times, **options))

    def reject(self, predicate: Predicate, status: int = 422) -> None:
        """Fails every batch holding a proposal for which `predicate(urn, aspect_name)` is true."""
        self._faults.reject(predicate, status)

    def hide_graphql(self) -> None:
        """As a proxy would that passes only the routes for ingestion."""
        self._routes.has_graphql = False

    def heal(self) -> None:
        """Ends all faults and rejections, the size limit and the event delay."""
        self._faults.heal()
        self.max_body_bytes = None
        self.event_delay = 0.0

    def _view(self, view: Callable[..., Any], *arguments: Any) -> Any:
        with self._state.lock:
            return clone(view(self._state, *arguments))

    def _answer(self, request: Request, stopped: threading.Event) -> Reply | None:
        self.requests.append(request)
        if stopped.wait(self.latency):
            return None
        return self._routes.answer(
            request, token=self.token, may_edit=self.may_edit, max_body_bytes=self.max_body_bytes
        )
