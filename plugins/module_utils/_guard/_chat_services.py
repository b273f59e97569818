# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The request that each chat service takes for an event. Its URL tells which service it is."""

from __future__ import annotations

import json
import re
from typing import Any, Mapping
from urllib.parse import urlsplit

_DISCORD = ("discord.com", "discordapp.com")
_TEAMS = ("logic.azure.com", "api.powerplatform.com", "webhook.office.com")
_LONGEST_ON_DISCORD = 2000
_NO_WIDTH = "\u200b"


def inert(text: str) -> str:
    """So that no service takes a part of a log's line for a mention, or for a link with a text of its own."""
    text = re.sub(r"<(?=[!@#]|users/|at>|\w+:|[^\s<>|]*\|)", "< ", text)
    return re.sub(r"(?<![A-Za-z0-9])@(?=\w)", f"@{_NO_WIDTH}", text).replace("](", "] (")


def request(url: str, event: Mapping[str, Any]) -> tuple[str, bytes]:
    """Its content type and body."""
    parts, text = urlsplit(url), event["text"]
    host = parts.hostname or ""

    def is_at(*domains: str) -> bool:
        return any(f".{host}".endswith(f".{domain}") for domain in domains)

    if host.startswith("ntfy."):
        return "text/plain; charset=utf-8", text.encode(errors="replace")
    body: Mapping[str, Any] = event
    if is_at("slack.com", "slack-gov.com"):
        body = {**event, "text": text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")}
    elif is_at(*_DISCORD) and not parts.path.rstrip("/").endswith("/slack"):
        body = {"content": text[:_LONGEST_ON_DISCORD], "allowed_mentions": {"parse": []}}
    elif is_at("chat.googleapis.com"):
        body = {"text": text}
    elif is_at(*_TEAMS):
        body = _card(text)
    return "application/json", json.dumps(body).encode()


def _card(text: str) -> dict[str, Any]:
    """Unlike a TextBlock, a TextRun is not read as Markdown."""
    block = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}
    card = {"type": "AdaptiveCard", "version": "1.2", "body": [block]}
    return {
        "type": "message",
        "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}],
    }
