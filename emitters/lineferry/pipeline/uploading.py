"""Sends lines in the spool's format to the server, which records them."""

from collections.abc import Sequence

from lineferry.client.messages import UploadReply
from lineferry.client.operations import decode_reply
from lineferry.config.remote import Remote
from lineferry.errors import InputError
from lineferry.spool import Document, Spool
from lineferry.spool.base import as_line
from lineferry.spool.entries import SpoolLine, batches_of, lines_in, set_faulty_aside
from lineferry.summary import Notices, Progress, Summary, no_progress


def upload(
    remote: Remote, lines: Sequence[Document], *, dry_run: bool = False, full: bool = False
) -> Summary:
    """Have the lines recorded and delivered. It raises as a run on the server's machine would."""
    body = b"\n".join(map(as_line, lines))
    reply = _post(remote, body, dry_run=dry_run, full=full, deliver=True)
    if reply.refused:
        raise InputError(reply.refused[0].reason)
    return reply.summary


def send_spool(
    remote: Remote, spool: Spool, progress: Progress = no_progress, *, deliver: bool = True
) -> Summary:
    """Upload the spool. An entry leaves it once it is recorded or has been set aside."""
    summary, notices, names, done = Summary(), Notices(), spool.names(), 0
    for batch in batches_of(spool, names, notices):
        entries = {name: lines_in(data, name) for name, data in batch.items()}
        if lines := [line for own in entries.values() for line in own]:
            _send_lines(remote, lines, summary)
        for name, own in entries.items():
            set_faulty_aside(spool, name, own, notices)
        spool.delete(batch)
        done += len(batch)
        progress("Sending the spool", done, len(names))
    if deliver:
        delivered = _post(remote, b"", deliver=True).summary
        summary.delivery, summary.alerts = delivered.delivery, delivered.alerts
        summary.notices += delivered.notices
    summary.notices = notices.all() + summary.notices
    return summary


def _send_lines(remote: Remote, lines: Sequence[SpoolLine], summary: Summary) -> None:
    """Notes each line's fault. A batch that is refused whole goes again in halves."""
    try:
        reply = _post(remote, b"\n".join(line.text for line in lines))
    except InputError as error:
        if len(lines) == 1:
            lines[0].fault = str(error)
        else:
            _send_lines(remote, lines[: len(lines) // 2], summary)
            _send_lines(remote, lines[len(lines) // 2 :], summary)
        return
    for refused in reply.refused:
        lines[refused.line - 1].fault = refused.reason
    summary.add_counts(reply.summary)
    left_out = Notices()
    for name, error_text in reply.summary.bad_files.items():
        left_out.skip(name, error_text)
    summary.notices += reply.summary.notices + left_out.all()


def _post(remote: Remote, body: bytes, **options: bool) -> UploadReply:
    from lineferry.client import http

    answer = http.post(
        remote,
        "/uploads",
        body,
        seconds=http.WORK_SECONDS,
        query={name: "true" for name, wanted in options.items() if wanted},
        content_type="application/jsonl",
    )
    return decode_reply(remote, answer, UploadReply)
