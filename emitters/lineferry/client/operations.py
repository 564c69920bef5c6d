"""A typed function as a route: its signature gives the request, and its annotation the answer."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar, get_origin, get_type_hints

import msgspec

from lineferry.client.messages import LARGEST_PAGE, Reply
from lineferry.config.remote import URL_VARIABLE, Remote, find_remote
from lineferry.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")

# These mean something on one machine alone. The server fills in its own.
_LOCAL = ("self", "home", "recipe", "progress")
_PAGED_FIELD = "steps"


@dataclass(frozen=True)
class Operation:
    path: str
    function: Callable[..., Any]
    writes: bool = False
    """It needs the write token."""
    is_query: bool = False
    """It is a member of `Catalog`."""

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @functools.cached_property
    def arguments(self) -> type[msgspec.Struct]:
        hints = get_type_hints(self.function)
        fields: list[Any] = [
            (name, hints[name]) + (() if each.default is each.empty else (each.default,))
            for name, each in self.signature.parameters.items()
            if name not in _LOCAL
        ]
        title = "".join(map(str.title, self.path.replace("_", "/").split("/")))
        return msgspec.defstruct(
            f"{title}Request", fields, kw_only=True, forbid_unknown_fields=True
        )

    @functools.cached_property
    def result(self) -> Any:
        return get_type_hints(self.function)["return"]

    @property
    def reply(self) -> Any:
        return Reply.__class_getitem__(self.result)  # type: ignore[attr-defined]

    @property
    def is_paged(self) -> bool:
        fields = getattr(self.result, "__struct_fields__", ())
        return get_origin(self.result) is list or _PAGED_FIELD in fields

    def items_of(self, result: Any) -> list[Any]:
        """The part of a result that comes a page at a time."""
        return result if isinstance(result, list) else list(getattr(result, _PAGED_FIELD))

    def with_items(self, result: Any, items: list[Any]) -> Any:
        if isinstance(result, list):
            return items
        return msgspec.structs.replace(result, **{_PAGED_FIELD: tuple(items)})

    def call(self, remote: Remote, given: Mapping[str, Any], env: str | None = None) -> Any:
        """What the function returns on the server, with all its pages."""
        if given.get("recipe") is not None:
            raise InputError(
                f"With {URL_VARIABLE} set, the server's settings decide the DataHub address. "
                "Leave the recipe out."
            )
        body = msgspec.json.encode({k: v for k, v in given.items() if k not in _LOCAL})
        reply = self._ask(remote, body, env, None)
        if reply.next is None:
            return reply.result
        items = self.items_of(reply.result)
        while reply.next:
            reply = self._ask(remote, body, env, reply.next)
            items += self.items_of(reply.result)
        return self.with_items(reply.result, items)

    def _ask(self, remote: Remote, body: bytes, env: str | None, cursor: str | None) -> Reply[Any]:
        from lineferry.client import http

        seconds = http.QUERY_SECONDS if self.is_query else http.WORK_SECONDS
        query = {"env": env, "cursor": cursor, "page_size": LARGEST_PAGE if self.is_paged else None}
        answer = http.post(remote, self.path, body, seconds=seconds, query=query)
        reply: Reply[Any] = decode_reply(remote, answer, self.reply)
        return reply


def decode_reply(remote: Remote, answer: bytes, kind: type[T]) -> T:
    from lineferry.client.http import not_our_server

    try:
        return msgspec.json.decode(answer, type=kind)
    except msgspec.DecodeError as error:
        raise not_our_server(remote, f"gave an answer that cannot be read ({error})") from None


def served(path: str, *, writes: bool) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Run the function on the server whenever LINEFERRY_URL is set. `server.routes` lists it."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        operation = Operation(path, function, writes)

        @functools.wraps(function)
        def here_or_there(*args: P.args, **kwargs: P.kwargs) -> T:
            if (remote := find_remote()) is None:
                return function(*args, **kwargs)
            result: T = operation.call(remote, operation.signature.bind(*args, **kwargs).arguments)
            return result

        vars(here_or_there)["operation"] = operation
        return here_or_there

    return decorate


@functools.cache
def queries_of(catalog: type) -> dict[str, Operation]:
    """An operation for each public method and property of the class, by its name."""
    members = {name: each for name, each in vars(catalog).items() if not name.startswith("_")}
    return {
        name: Operation(f"/catalog/{name}", getattr(each, "fget", each), is_query=True)
        for name, each in members.items()
    }
