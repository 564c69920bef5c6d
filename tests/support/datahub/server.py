"""A keep-alive HTTP server on loopback that stops at once and returns on the same port."""

import selectors
import socket
import ssl
import struct
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from http.client import responses
from http.server import BaseHTTPRequestHandler

from .messages import Reply, Request

HOST = "127.0.0.1"

# Takes a request and an event that is set when the server stops. None resets the connection.
Application = Callable[[Request, threading.Event], Reply | None]


class Server:
    def __init__(self, application: Application, port: int, tls: ssl.SSLContext | None) -> None:
        self._application = application
        self._tls = tls
        self._listener: _Listener | None = None
        self._reservation: socket.socket | None = None
        self.port = port

    def start(self) -> None:
        if self._listener:
            return
        if self._reservation is None and sys.platform == "linux":
            # Bound but not listening, it refuses connections and keeps the port from other tests.
            self._reservation = _bind(self.port)
            self.port = self._reservation.getsockname()[1]
        listening = _bind(self.port)
        self.port = listening.getsockname()[1]
        self._listener = _Listener(listening, self._application, self._tls)

    def stop(self) -> None:
        if self._listener:
            self._listener.close()
            self._listener = None

    def close(self) -> None:
        self.stop()
        if self._reservation:
            self._reservation.close()
            self._reservation = None


def _bind(port: int) -> socket.socket:
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        bound.bind((HOST, port))
    except OSError:
        bound.close()
        raise
    return bound


def _shut_down(connection: socket.socket) -> None:
    # Not `SSLSocket.shutdown`, which takes the TLS state from under the thread that reads.
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


class _Listener:
    """One spell of service. `socketserver` would poll, and leave idle connections open."""

    def __init__(
        self, listening: socket.socket, application: Application, tls: ssl.SSLContext | None
    ) -> None:
        self.application = application
        self.stopped = threading.Event()
        self._socket = listening
        self._tls = tls
        self._connections: set[socket.socket] = set()
        self._alarm, self._alarm_trigger = socket.socketpair()
        listening.listen(socket.SOMAXCONN)
        listening.setblocking(False)
        self._acceptor = threading.Thread(target=self._accept, name="datahub-double", daemon=True)
        self._acceptor.start()

    def close(self) -> None:
        self.stopped.set()
        self._alarm_trigger.send(b"!")
        self._acceptor.join()
        for open_socket in [self._socket, *self._connections.copy()]:
            _shut_down(open_socket)
        for own_socket in (self._socket, self._alarm, self._alarm_trigger):
            own_socket.close()

    def _accept(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            selector.register(self._alarm, selectors.EVENT_READ)
            while not self.stopped.is_set():
                selector.select()
                with suppress(OSError):  # Woken by the alarm, or the client has already gone.
                    self._welcome(*self._socket.accept())

    def _welcome(self, connection: socket.socket, address: tuple[str, int]) -> None:
        connection.setblocking(True)
        if self._tls:
            # The handshake waits for the first read, in the connection's own thread.
            connection = self._tls.wrap_socket(
                connection, server_side=True, do_handshake_on_connect=False
            )
        self._connections.add(connection)
        threading.Thread(target=self._serve, args=(connection, address), daemon=True).start()

    def _serve(self, connection: socket.socket, address: tuple[str, int]) -> None:
        try:
            with suppress(OSError):  # Clients time out, get killed and distrust certificates.
                _Handler(connection, address, self)
        finally:
            self._connections.discard(connection)
            connection.close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener

    def _respond(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        request = Request(self.command, self.path, self.headers, self.rfile.read(length))
        reply = None
        if len(request.body) == length:
            reply = self.server.application(request, self.server.stopped)
        if reply is None:
            self._reset()
        elif reply.drip:
            self._drip(reply)
        else:
            self.wfile.write(_head_of(reply) + reply.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _respond  # noqa: N815

    def _drip(self, reply: Reply) -> None:
        padded = replace(reply, body=reply.body + b" " * 1000)
        whole = _head_of(padded) + padded.body
        at_once = len(_head_of(padded)) if reply.drip == "drip" else 0
        self.wfile.write(whole[:at_once])
        for byte in whole[at_once:]:
            if self.server.stopped.wait(0.05):
                return
            self.wfile.write(bytes([byte]))

    def _reset(self) -> None:
        # Lingering for no time makes the close a TCP reset.
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True

    def log_message(self, *_: object) -> None:
        """Tests capture the standard error of the code under test; stay out of it."""


def _head_of(reply: Reply) -> bytes:
    headers = {"Content-Type": reply.content_type, "Content-Length": len(reply.body)}
    lines = [f"HTTP/1.1 {reply.status} {responses.get(reply.status, 'Error')}"]
    lines += [f"{name}: {value}" for name, value in (headers | reply.headers).items()]
    return "\r\n".join([*lines, "", ""]).encode()
