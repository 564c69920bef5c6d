"""Posts to a Slack incoming webhook, in Block Kit.

Users' text goes into `plain_text` objects, where Slack finds no markup and no mention.
https://api.slack.com/reference/surfaces/formatting#escaping
"""

import html
import json
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from lineferry._util.text import one_line, shortened
from lineferry.alerts import wording
from lineferry.alerts.channels.posting import post
from lineferry.alerts.message import Message, TableNews
from lineferry.config.alerts import Slack
from lineferry.config.documents import Words, listed
from lineferry.datahub.delivery import failures

Block = dict[str, Any]

_MOST_BLOCKS = 50
_LONGEST_HEADER = 150
_LONGEST_TEXT = 3000
_SECONDS_BETWEEN_MESSAGES = 1
# Not documented: blocks of about 13,000 characters in all are refused as msg_blocks_too_long.
_LONGEST_BLOCKS = 11_000
_CHECKS_IN_A_TABLE = 10
_MOST_MENTIONS = 50
_LONGEST_LINK = 1500
_CUT_ENTITY = re.compile(r"&[a-z]*(?=…$)")
_MARKS = {"fail": "🔴", "error": "🟠", "silent": "⚪", "warn": "🟡", "pass": "🟢"}


class SlackClient:
    def __init__(self, options: Slack) -> None:
        self._options = options
        self._has_sent = False

    def send(self, message: Message) -> None:
        if self._has_sent:
            time.sleep(_SECONDS_BETWEEN_MESSAGES)
        options = self._options
        body = payload(message, options.mentions)
        reply = post(options.webhook_url, body, timeout=options.timeout_sec)
        if reply.startswith(b"<"):
            raise failures.RefusedError("a web page answered in Slack's place; check `webhook_url`")
        self._has_sent = True

    def close(self) -> None:
        pass


def payload(message: Message, mentions: Mapping[str, Words]) -> dict[str, Any]:
    """`mentions` has Slack's markup for each owner, whose name is in lower case."""
    blocks = [{"type": "header", "text": _plain(message.title, _LONGEST_HEADER)}]
    troubled = (e for e in message.tables if not all(each.is_recovery for each in e.checks))
    owners = (owner.removeprefix("@").lower() for table in troubled for owner in table.owners)
    if whom := list(dict.fromkeys(e for owner in owners for e in listed(mentions.get(owner, [])))):
        blocks.append({"type": "section", "text": _markup(" ".join(whom[:_MOST_MENTIONS]))})
    ending = [wording.when(message)]
    for shown, table in enumerate(message.tables):
        # The first table is shown in any case, if with fewer checks.
        limits = [_CHECKS_IN_A_TABLE] if shown else range(_CHECKS_IN_A_TABLE, -1, -1)
        longer = next(filter(_fits, ([*blocks, *_table(table, message, n)] for n in limits)), None)
        if longer is None:
            ending.insert(0, wording.left_out(len(message.tables) - shown, "table"))
            break
        blocks = longer
    return {
        "text": _escaped(message.title, _LONGEST_TEXT),
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [*blocks, _context(ending)],
    }


def _fits(blocks: list[Block]) -> bool:
    size = len(json.dumps(blocks, ensure_ascii=False))
    return len(blocks) < _MOST_BLOCKS and size <= _LONGEST_BLOCKS


def _table(table: TableNews, message: Message, most_checks: int) -> Iterator[Block]:
    yield {"type": "divider"}
    name = f"{table.name} ({table.platform})"
    links = [
        f"<{_escaped(url, _LONGEST_TEXT).replace('|', '%7C')}|{title}>"
        for url, title in wording.links(table).items()
    ]
    while len(" ".join(links)) > _LONGEST_LINK:
        links.remove(max(links, key=len))
    if links:
        yield {"type": "section", "fields": [_plain(name, 500), _markup(" · ".join(links))]}
    else:
        yield {"type": "section", "text": _plain(name, 500)}
    for change in table.checks[:most_checks]:
        said = "\n".join(wording.check_lines(change, message))
        yield _section(_escaped_lines(f"{_MARKS[change.state]} {said}", _LONGEST_TEXT))
    if background := wording.background_in_lines(table, message):
        yield _section("\n".join(_escaped(line, _LONGEST_TEXT // 3 - 1) for line in background))
    lines = wording.about_in_lines(table)
    if rest := len(table.checks[most_checks:]):
        lines.insert(0, wording.left_out(rest, "check"))
    yield _context(lines)


def _section(escaped: str) -> Block:
    return {"type": "section", "text": {"type": "plain_text", "text": escaped, "emoji": False}}


def _context(lines: list[str]) -> Block:
    return {"type": "context", "elements": [_plain(line, 800) for line in lines]}


def _markup(text: str) -> Block:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _plain(text: str, longest: int) -> Block:
    return {"type": "plain_text", "text": _escaped(text, longest), "emoji": False}


def _escaped(text: str, longest: int) -> str:
    return _escaped_lines(one_line(text, longest), longest)


def _escaped_lines(text: str, longest: int) -> str:
    """At most `longest` characters, never cut within an entity."""
    return _CUT_ENTITY.sub("", shortened(html.escape(text, quote=False), longest))
