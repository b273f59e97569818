# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Values as people type them in YAML, INI, ``-e`` and surveys. Each reader gives the clean form or a ValueError."""

from __future__ import annotations

import ast
import math
import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Sequence
from urllib.parse import urlsplit

import yaml

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import check_job_name
from ...module_utils._gpu import _gpu_choice
from ...module_utils._process import _signals

_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "on", "y", "1"), True),
    **dict.fromkeys(("false", "no", "off", "n", "0"), False),
}
_BARE_LIST = re.compile(r"\[[^\[\]]*\]")
_YAML_MAPPING = re.compile(r"(\s*#.*\n|\s*---\s*\n)*\s*(\{|[^\s=]+:\s)")
_ONE_ENTRY = re.compile(r"""[^\s=]+=(?!['"])(?!.*\s[A-Za-z_]\w*=).*""")
_COMMA_THEN_NAME = re.compile(r"[,;][A-Z_][A-Z0-9_]*=")


def plain(value: Any) -> Any:
    """Built-in types in place of Ansible's tagged, lazy and vaulted ones. A date becomes its text."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [plain(item) for item in value]
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    return str.__str__(str(value))


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def is_cleared(value: Any) -> bool:
    """``[]`` or ``{}``. Unlike a blank, this overrules the inventory when it is given as an extra variable."""
    return value in ([], {}) or (isinstance(value, str) and value.strip() in ("[]", "{}"))


def text(value: Any) -> str:
    if isinstance(value, bool):
        raise ValueError("YAML read it as a boolean: put it in quotes")
    if not isinstance(value, (str, int, float)):
        raise ValueError(f"expected text, not {'a mapping' if isinstance(value, dict) else 'a list or nothing'}")
    if "\0" in str(value):
        raise ValueError("it holds a NUL character")
    return str(value)


def word(value: Any) -> str:
    return text(value).strip()


def chosen(value: Any, choices: Sequence[str]) -> str:
    if word(value).lower() not in choices:
        raise ValueError(f"expected {', '.join(choices[:-1])} or {choices[-1]}, not {value!r}")
    return word(value).lower()


def job_name(value: Any) -> str:
    return check_job_name(word(value))


def gpus(value: Any) -> list[str] | None:
    return _gpu_choice.parse(value)


def signal(value: Any) -> str:
    return _signals.parse(value)


def path(value: Any) -> str:
    return os.path.normpath(word(value))


def existing_path(variable: str, path: str, bases: Sequence[str]) -> str:
    """A path on the controller. A relative one is looked for in each of ``bases`` in turn."""
    candidates = list(dict.fromkeys(os.path.abspath(os.path.join(base, os.path.expanduser(path))) for base in bases))
    for candidate in candidates:
        if os.path.exists(candidate):
            return candidate
    raise OpsError(f"{variable}: there is no {' and no '.join(candidates)} on the controller")


def host_pattern(value: Any) -> str:
    return ",".join(map(word, value)) if isinstance(value, list) else word(value)


def boolean(value: Any) -> bool:
    try:
        return _BOOLEANS[str(value).strip().lower()]
    except KeyError:
        raise ValueError(f"expected true or false, not {value!r}") from None


def seconds(value: Any) -> float:
    try:
        number = float(text(value))
    except ValueError:
        number = -1
    if not 0 <= number < math.inf:
        raise ValueError(f"expected a number, 0 or more and with no unit, not {value!r}")
    return number


def days(value: Any) -> float:
    match = re.fullmatch(r"(\d+\.?\d*) *(h|hours?|d|days?|w|weeks?|)", word(value).lower())
    if not match:
        raise ValueError(f"expected a number of days, or an age such as 12h, 3d or 2w, not {value!r}")
    return float(match[1]) * {"h": 1 / 24, "w": 7}.get(match[2][:1], 1)


def count(value: Any) -> int:
    if not seconds(value).is_integer():
        raise ValueError(f"expected a whole number, not {value!r}")
    return int(seconds(value))


def at_least_one(value: Any) -> int:
    if count(value) < 1:
        raise ValueError("expected 1 or more")
    return count(value)


def port(value: Any) -> int:
    if not 0 < count(value) < 65536:
        raise ValueError(f"expected a port from 1 to 65535, not {value!r}")
    return count(value)


def regex(value: Any) -> str:
    pattern = text(value).rstrip("\r\n")
    if "\b" in pattern:
        raise ValueError(f"{value!r} holds a backspace, which is what \\b becomes in quotes: write \\\\b")
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"{value!r} is not a valid regex: {error}") from None
    return pattern


def url(value: Any) -> str:
    parts = urlsplit(word(value))
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.username:
        raise ValueError("expected a URL such as http://127.0.0.1:8000/health, with no user name")
    return word(value)


def lines(value: Any) -> list[str]:
    """A list whose items may hold commas and spaces, as paths and regexes do. Text is one item a line."""
    value = _quoted_list(value)
    if isinstance(value, list):
        return [text(item) for item in value]
    if _BARE_LIST.fullmatch(word(value)):
        raise ValueError(f'{value!r} could be a list or one item: put each item in quotes, as in ["a", "b"]')
    return [line.strip() for line in text(value).splitlines() if line.strip()]


def names(value: Any) -> list[str]:
    """A list of names or globs. Text may separate them with commas."""
    value = _any_list(value)
    if isinstance(value, str) and value.count("[") > value.count("]"):
        raise ValueError(f"{value!r} lacks its ]. -e cuts a value at its first space: write a,b")
    items = value if isinstance(value, list) else re.split(r"[,\n]", text(value))
    return [word(item) for item in items if not is_blank(item)]


def job_names(value: Any) -> list[str]:
    return list(map(check_job_name, names(value)))


def one_or_two(value: Any) -> list[str]:
    runs = names(value)
    if len(runs) > 2:
        raise ValueError(f'expected one or two runs, not {len(runs)}. For a label with a comma, write ["a,b", "c"]')
    return runs


def regexes(value: Any) -> list[str]:
    return list(map(regex, lines(value)))


def command(value: Any) -> str | list[str]:
    # To bash, "[ " begins a test.
    value = _quoted_list(value) if isinstance(value, str) and re.match(r"\s*\[\s", value) else _any_list(value)
    return [text(item) for item in value] if isinstance(value, list) else word(value).replace("\r\n", "\n")


def arguments(value: Any) -> list[str]:
    """Text is split as a shell would split it, and nothing in it is expanded or run."""
    words = command(_any_list(value))
    return words if isinstance(words, list) else shlex.split(words.replace("\\\n", ""))


def mapping(value: Any) -> dict[str, Any]:
    """A mapping, or text that is one: ``{a: b}`` or ``a=b c=d``. No error quotes it, since it may be secret."""
    if isinstance(value, str) and _YAML_MAPPING.match(value):
        try:
            value = plain(yaml.safe_load(value))
        except yaml.YAMLError:
            raise ValueError(
                "it starts with { or with name: but is not valid JSON or YAML; after -e, give the whole as JSON"
            ) from None
    elif isinstance(value, (str, list)):
        pairs = _quoted_list(value)
        if isinstance(pairs, str):
            pairs = _pairs(pairs)
            if any(pair.endswith(",") for pair in pairs[:-1]) or any(_COMMA_THEN_NAME.search(pair) for pair in pairs):
                raise ValueError("separate its entries with spaces, not commas, or give a mapping")
        if all(isinstance(pair, str) and "=" in pair for pair in pairs):
            value = dict(pair.split("=", 1) for pair in pairs)
    if not isinstance(value, dict):
        raise ValueError("expected a mapping, or text such as NAME=value OTHER=value")
    return {word(key): item for key, item in value.items()}


def _pairs(text: str) -> list[str]:
    """As a shell splits them. Where that gives other words, a line with one ``NAME=`` is one entry as it stands."""
    with suppress(ValueError):
        if all("=" in word for word in shlex.split(text)):
            return shlex.split(text)
    if len(lines := text.strip().splitlines()) > 1:
        return [pair for line in lines for pair in _pairs(line)]
    return [text.strip()] if _ONE_ENTRY.fullmatch(text.strip()) else shlex.split(text)


def text_mapping(value: Any) -> dict[str, str]:
    return {key: word(item) for key, item in mapping(value).items()}


def regex_mapping(value: Any) -> dict[str, str]:
    return {name: regex(pattern) for name, pattern in mapping(value).items()}


def limits(value: Any) -> dict[str, dict[str, float]]:
    """``{loss: {max: 20}, tokens: {min: 50}}``. A metric with neither is only watched for nan and inf."""
    found = {}
    for name, given in mapping(value).items():
        bounds = {} if given is None else given
        if not isinstance(bounds, dict) or not set(bounds) <= {"min", "max"}:
            raise ValueError(f"{name}: expected a min, a max or both, as in {{{name}: {{max: 20}}}}")
        found[name] = {side: _finite(f"{name}: its {side}", bound) for side, bound in bounds.items()}
        if found[name].get("min", -math.inf) > found[name].get("max", math.inf):
            raise ValueError(f"{name}: its min is above its max")
    return found


def _finite(what: str, value: Any) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text(value))):
            return number
    raise ValueError(f"{what} must be a number, not {value!r}")


def environment(value: Any) -> dict[str, str | None]:
    """A null takes a name out again."""
    env: dict[str, str | None] = {}
    for position, (name, item) in enumerate(mapping(value).items(), 1):
        if not re.fullmatch(r"[A-Za-z_]\w*", name) or name.startswith("DFLASH_OPS_"):
            raise ValueError(f"the name of entry {position} cannot be an environment variable of the job")
        try:
            env[name] = None if item is None else text(item)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return env


def variants(value: Any) -> dict[str, dict[str, Any]]:
    """Each label with its ``args`` and ``env``."""
    found = {}
    for label, variant in mapping(value).items():
        if not label or not isinstance(variant or {}, dict) or set(variant or {}) - {"args", "env"}:
            raise ValueError(f"{label!r}: expected a label with args, env or both, as in {{big: {{args: --batch 64}}}}")
        given = {key: item for key, item in (variant or {}).items() if not is_blank(item)}
        try:
            found[label] = {"args": arguments(given.get("args", [])), "env": environment(given.get("env", {}))}
        except ValueError as error:
            raise ValueError(f"{label}: {error}") from None
    return found


def shared_paths(value: Any) -> dict[str, str]:
    """Each path in the release with its storage, which is empty for the default. A list may mix both forms."""
    if isinstance(value, dict) or (isinstance(value, str) and re.match(r"\s*(\{|[^\s\[]+=)", value)):
        items: list[Any] = [mapping(value)]
    else:
        listed = _quoted_list(value)
        items = listed if isinstance(listed, list) else names(value)
    pairs = [pair for item in items for pair in (item.items() if isinstance(item, dict) else [(item, None)])]
    return {word(inner): "" if target is None else word(target) for inner, target in pairs}


def _any_list(value: Any) -> Any:
    """The same for ``[a, b]``, whose items are not all in quotes."""
    value = _quoted_list(value)
    if not isinstance(value, str) or not _BARE_LIST.fullmatch(value.strip()):
        return value
    items = re.findall(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,\s][^,]*))""", value.strip()[1:-1])
    return [double or single or bare.strip() for double, single, bare in items]


def _quoted_list(value: Any) -> Any:
    """INI files and ``-e name=value`` pass a list such as ``["a", "b"]`` as text."""
    if isinstance(value, str) and re.match(r"\s*\[\s*['\"\]]", value):
        try:
            return plain(ast.literal_eval(value.strip()))
        except (ValueError, SyntaxError):
            pass
    return value
