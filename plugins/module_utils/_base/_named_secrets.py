# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Hiding values whose names say that they are secret, as in ``--api-key sk-1`` and ``WANDB_API_KEY=1f``."""

from __future__ import annotations

import re

HIDDEN = "<hidden>"

_SECRET = (
    r"(?:api|access|secret|private|license|auth|wandb)[-_.]?key|secret|passw(?:or)?d|credentials?|token|(?-i:_KEY)"
)
_SETTING = re.compile(
    rf"""(?i)(?:{_SECRET})(?P<mark>["']?\]?[ \t]*[=:][ \t]*|["']?,?[ \t]+)"""
    r"""(?:"(?P<double>[^"\n]+)"|'(?P<single>[^'\n]+)'|(?P<bare>(?!--)[^\s"'=][^\s"'&;,]*))"""
)
_NAME = re.compile(r"[\w.-]*\Z")
_LONGEST_NAME = 80
_SHORTEST = 4
_OF_A_TOKENIZER = re.compile(
    r"(?i)(?:\b|_)(?:[be]os|eo[dt]|pad|unk|sep|cls|mask|stop|start|end|image|special|next|last|first|per|max)[-_]token"
)
_NO_SECRET = re.compile(r"(?i)[-+]?\d*\.?\d{1,11}(?:e[-+]?\d+)?(?:[nuµm]?s)?\W*$|(?:true|false|none|null)\W*$|[<${/~]")
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[]|[A-Za-z_]+(?:[._][A-Za-z_]+)+\W*$|[A-Za-z_]+[):]$|[(\[]")


def hide(text: str) -> str:
    return _SETTING.sub(_hidden, text)


def _hidden(match: re.Match[str]) -> str:
    text, kind = match.string, str(match.lastgroup)
    lead = _NAME.search(text, max(0, match.start() - _LONGEST_NAME), match.start())
    name, value, mark = text[lead.start() if lead else match.start() : match.start("mark")], match[kind], match["mark"]
    is_option, is_assigned = name.startswith("-"), "=" in mark or ":" in mark
    is_secret = (is_option or is_assigned) and len(value) >= _SHORTEST
    if kind == "bare" and not is_option:
        is_plain_word = value.isalpha() and (mark.strip("\"']") == " = " or name.lower() == "token")
        is_secret = is_secret and not (is_plain_word or (_CODE.match(value) and not (name.isupper() and mark == "=")))
    if not is_secret or _NO_SECRET.match(value) or _OF_A_TOKENIZER.search(name):
        # What was taken for its value may be the next name.
        return match[0] if is_assigned or kind != "bare" else text[match.start() : match.start(kind)] + hide(value)
    return text[match.start() : match.start(kind)] + HIDDEN + text[match.end(kind) : match.end()]
