"""Sends mail over SMTP."""

import smtplib
import ssl
from contextlib import suppress
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr

from lineferry import clock
from lineferry._util.text import one_line
from lineferry.alerts.channels import email_body
from lineferry.alerts.message import Message
from lineferry.config.alerts import Email
from lineferry.config.documents import listed
from lineferry.datahub.delivery import failures

# The server's verdicts on a message's size or content. Other refusals hold for every message.
_BAD_MESSAGE = (552, 554)


class EmailClient:
    def __init__(self, options: Email) -> None:
        self._options = options
        self._server: smtplib.SMTP | None = None

    def send(self, message: Message) -> str | None:
        mail = _mail(message, self._options)
        try:
            refused = (self._server or self._connect()).send_message(mail)
        except OSError as error:
            if self._server:
                self._server.close()
            self._server = None
            raise _failure(error, self._options.timeout_sec) from None
        return f"the server refused {', '.join(refused)}; check `to`" if refused else None

    def close(self) -> None:
        if self._server:
            with suppress(OSError):
                self._server.quit()
            self._server.close()

    def _connect(self) -> smtplib.SMTP:
        options = self._options
        place, timeout = (options.host, options.port or 0), options.timeout_sec
        if options.security == "tls":
            self._server = smtplib.SMTP_SSL(*place, timeout=timeout, context=self._trust())
        else:
            self._server = smtplib.SMTP(*place, timeout=timeout)
        if options.security == "starttls":
            self._server.starttls(context=self._trust())
        if options.username and options.password:
            self._server.login(options.username, options.password)
        return self._server

    def _trust(self) -> ssl.SSLContext:
        """A TLS context that verifies the certificate, which smtplib's default does not."""
        return ssl.create_default_context(cafile=self._options.ca_certificate_path)


def _mail(message: Message, options: Email) -> EmailMessage:
    mail = EmailMessage()
    # Python decodes an encoded word in a header's value, which could bring back a line break.
    mail["Subject"] = f"[lineferry] {one_line(message.title)}".replace("=?", "= ?")
    mail["From"] = options.sender
    mail["To"] = ", ".join(listed(options.to))
    mail["Date"] = format_datetime(clock.to_datetime(message.at))
    mail["Message-ID"] = f"<{message.id}@{parseaddr(options.sender)[1].rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(email_body.as_text(message), cte="quoted-printable")
    mail.add_alternative(email_body.as_html(message), subtype="html", cte="quoted-printable")
    return mail


def _failure(error: OSError, timeout: float) -> failures.RequestError:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return _for_reply(*next(iter(error.recipients.values())), "check `to`")
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return _for_reply(error.smtp_code, b"the login was refused", "check `password`")
    if isinstance(error, smtplib.SMTPDataError) and error.smtp_code in _BAD_MESSAGE:
        said = _reply(error.smtp_code, error.smtp_error)
        if "not verified" not in said:  # That is Amazon SES's 554 for any mail from the sender.
            return failures.RejectedError(said)
    if isinstance(error, smtplib.SMTPResponseException):
        return _for_reply(error.smtp_code, error.smtp_error, "check `from`, `security`, `username`")
    if isinstance(error, ssl.SSLCertVerificationError):
        reason = error.verify_message
        return failures.RefusedError(f"TLS failed ({reason}); check `ca_certificate_path`")
    if isinstance(error, smtplib.SMTPNotSupportedError | ssl.SSLError):
        return failures.RefusedError(f"{str(error).rstrip('.')}; check `security` and `port`")
    return failures.for_exception(error, timeout)


def _for_reply(code: int, text: bytes | str, remedy: str) -> failures.RequestError:
    said = _reply(code, text)
    return (
        failures.RefusedError(f"{said}; {remedy}")
        if code >= 500
        else failures.UnavailableError(said)
    )


def _reply(code: int, text: bytes | str) -> str:
    return f"SMTP {code}: {text.decode(errors='replace') if isinstance(text, bytes) else text}"
