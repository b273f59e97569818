# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeping the values of a job's environment out of the logs and command lines that results quote."""

from __future__ import annotations

import base64
import json
import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Iterable, Iterator, Mapping

from ._errors import OpsError

if TYPE_CHECKING:
    from ._secret_forms import Finder

_SECRET_NAME = r"(?i)TOKEN(?!S|IZER)|SECRET|PASSW|CREDENTIAL|(?:\b|_)KEY(?:\b|_)"
_NUMBER = r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?"
_URL_PASSWORD = r"://[^/:@\s]*:([^/\s]+)@"
_URL_LOGIN = r"""(https?://)[^/\s"'<>?#]+@"""
"""An index's token may stand in the place of the user's name."""
_SETTING = r"""(?i)(?:token|secret|passw(?:or)?d|pwd|\bsig|[-_]key|apikey)(?:["']?[=:] ?| )["']?([^\s"'&;,]+)"""
_LONG_WORD = r"[A-Za-z0-9]{16,}"
_SIGN_OF_CHANCE = r"[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]"
_WRAPPED_START = 4

OF_THIS_CALL: dict[str, str] = {}
"""The job's environment as this call was given it. A hand-started process may have a value among its arguments."""


class Redactor:
    """Replaces the values of a job's environment, where the job has printed them in any form, by ``<NAME>``.

    Numbers and values under 8 characters stay, unless the name says that they are secret: hiding every ``1``
    would garble the log and give the value away. Other values that follow a secret's name become ``<hidden>``.
    """

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = tuple(env.items())

    @classmethod
    def of_all(cls, envs: Iterable[Mapping[str, str]]) -> Redactor:
        """For a text from several runs, in which a name may have had several values."""
        redactor = cls({})
        redactor._env = tuple(dict.fromkeys(item for env in envs for item in env.items()))
        return redactor

    @property
    def longest(self) -> int:
        """The length of the longest form of any value."""
        finder = _finder(self._env)
        return finder.longest if finder else 0

    def settled(self, redacted: str) -> str:
        """The end of a log that still grows, without what may turn out to be the start of a value.

        A whole line needs more likeness than a broken-off one, or many would wait for the next by chance.
        """
        finder = _finder(self._env)
        if not finder:
            return redacted
        lines, _newline, rest = redacted.rpartition("\n")
        ends = [len(redacted), finder.unfinished(redacted, 1 if rest.strip() else _WRAPPED_START)]
        if rest.lstrip().startswith("[") and (wrapped := finder.unfinished(lines, _WRAPPED_START)) < len(lines):
            ends.append(wrapped)  # The rank's prefix before the value's next part may be broken off too.
        return redacted[: min(ends)]

    def __call__(self, text: str) -> str:
        finder = _finder(self._env)
        parts, done = [], 0
        for start, end, name in sorted(finder.spans(text) if finder else (), key=lambda span: (span[0], -span[1])):
            if start >= done:
                parts += [text[done:start], f"<{name}>"]
            # The lines of a text stay its lines.
            parts += [f"\n<{name}>"] * text.count("\n", max(start, done), end)
            done = max(done, end)
        return _without_named_secrets("".join(parts) + text[done:])


def _without_named_secrets(text: str) -> str:
    if "@" in text and "://" in text:
        text = re.sub(_URL_LOGIN, r"\1<hidden>@", text)
    lower = text.lower()
    if not any(word in lower for word in ("key", "secret", "passw", "credential", "token")):
        return text
    from ._named_secrets import hide

    return hide(text)


@lru_cache(maxsize=32)
def _finder(env: tuple[tuple[str, str], ...]) -> Finder | None:
    """Made on first use and shared, since most runs and processes of a job have the same environment."""
    values = [(name, text, secret) for name, value in env for text, secret in _to_hide(name, value)]
    if not values:
        return None
    from ._secret_forms import Finder, Value

    return Finder(map(Value._make, dict.fromkeys(values)))


def _to_hide(name: str, value: str) -> Iterator[tuple[str, bool]]:
    """The value, its lines and the secrets inside it, each with whether it is a secret."""
    named = bool(re.search(_SECRET_NAME, name))
    for text in map(str.strip, (*value.splitlines(), value)):
        if len(text) >= 4 if named else len(text) >= 8 and not re.fullmatch(_NUMBER, text):
            yield text, named and not text.startswith(("/", "~/"))
    if len(value) < 8:
        return
    for password in re.findall(_URL_PASSWORD, value) if "@" in value else ():
        from urllib.parse import unquote

        yield from ((text, True) for text in (password, unquote(password)) if len(text) >= 4)
    for text in re.findall(_SETTING, value):
        if len(text) >= 6 and not text.startswith(("-", "/")):
            yield text, True
    for word in re.findall(_LONG_WORD, value):
        if len(re.findall(_SIGN_OF_CHANCE, word)) >= 4 and not re.fullmatch(_NUMBER, word):
            yield word, True


def seal(env: Mapping[str, Any]) -> str | None:
    """The environment, or other secrets, as one opaque word.

    Ansible hides a no_log value by blanking it wherever it appears, which for a value such as ``1`` would garble
    the whole result. This word appears nowhere by chance.
    """
    return base64.b64encode(json.dumps({"env": env}).encode()).decode() if env else None


def unseal(word: str | None) -> dict[str, Any]:
    try:
        return dict(json.loads(base64.b64decode(word))["env"]) if word else {}
    except (ValueError, KeyError, TypeError):
        raise OpsError("env must be a mapping of names to values") from None
