"""A webhook and an SMTP server on loopback, which keep what they get and can be taken down."""

import email
import email.policy
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.tools import free_port

TOKEN = "T0/B0/s3cr3t-t0ken"
PASSWORD = "hunter2-pa55"


class Receiver:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Hook(Receiver):
    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/services/{TOKEN}"
        self.posts = []
        self.headers = []
        self.replies = []
        """Each is a status, a body and headers, and answers one request in place of accepting."""
        self.before_reply = lambda: None
        self._server = None

    @property
    def titles(self):
        return [post.get("title") or post["text"] for post in self.posts]

    def start(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                hook.before_reply()
                hook.headers.append(self.headers)
                if not hook.replies:
                    hook.posts.append(body)
                status, reply, headers = hook.replies.pop(0) if hook.replies else (200, "ok", {})
                self.send_response(status)
                for name, value in {"Content-Length": len(reply), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(reply.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
        self._server = None


class MailServer(Receiver):
    def __init__(self, folder, security="starttls"):
        self.port = free_port()
        self.mails = []
        self.unknown = set()
        self.verdict = "250 OK"
        self.ca_path = str(folder / "ca.pem")
        self._security = security
        self._controller = None
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_path)
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(self._tls)

    def settings(self, **more):
        login = {} if self._security == "none" else {"username": "pipeline", "password": PASSWORD}
        return {
            "type": "email",
            "host": "127.0.0.1",
            "port": self.port,
            **login,
            "from": "Data Alerts <pipeline@example.com>",
            "to": "team@example.com",
            "security": self._security,
            "ca_certificate_path": self.ca_path,
            **more,
        }

    @property
    def titles(self):
        return [mail["Subject"].removeprefix("[lineferry] ") for mail in self.mails]

    def start(self):
        options = {
            "starttls": {"tls_context": self._tls, "require_starttls": True, "auth_required": True},
            "tls": {"ssl_context": self._tls, "auth_require_tls": False},
            "none": {},
        }[self._security]
        place = {"hostname": "127.0.0.1", "port": self.port, "server_hostname": "127.0.0.1"}
        self._controller = Controller(
            self, **place, ready_timeout=60, authenticator=self._authenticate, **options
        )
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
        self._controller = None

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address in self.unknown:
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if self.verdict.startswith("250"):
            self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.SMTP))
        return self.verdict

    def _authenticate(self, server, session, envelope, mechanism, login):
        return AuthResult(success=login.password.decode() == PASSWORD, handled=False)
