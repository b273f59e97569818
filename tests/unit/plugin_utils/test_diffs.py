"""Choosing the runs to compare, and showing their changes."""

from collections import defaultdict
from html.parser import HTMLParser

import pytest

from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._state import _texts
from plugins.plugin_utils._fleet import _pairs
from plugins.plugin_utils._reports import _changes, _history_page

LABELS = {"1": "base", "2": "idea", "3": "base", "4": "idea", "5": "canary", "6": "other"}


def choose(wanted, **hosts):
    """Each host's runs are digits, newest first. Run 3 is run 1 again."""

    def run(name):
        matches = [index for index, each in enumerate(wanted) if each in (name, LABELS[name])]
        return {"job": "train", "id": name, "moment": int(name), "again": name == "3", "matches": matches}

    return "".join(_pairs.choose({host: list(map(run, names)) for host, names in hosts.items()}, wanted))


@pytest.mark.parametrize(
    ("wanted", "ids"),
    [([], "36"), (["idea", "base"], "14"), (["idea", "idea"], "24"), (["3"], "3"), (["1", "current"], "16")],
)
def test_the_choice(wanted, ids):
    assert choose(wanted, a="54321", b="6321") == ids


@pytest.mark.parametrize(
    ("wanted", "hosts", "words"),
    [
        ([], {"a": ""}, "never been launched"),
        ([], {"a": "1"}, "only one run"),
        (["base", "typo"], {"a": "21"}, "no run has the id or label 'typo'"),
        (["base", "1"], {"a": "21"}, "the same run"),
        (["canary", "other"], {"a": "51", "b": "61"}, "no selected host has both 5 and 6"),
    ],
)
def test_no_choice(wanted, hosts, words):
    with pytest.raises(OpsError, match=words):
        choose(wanted, **hosts)


def test_files_that_may_hold_secrets():
    secret = [".env", "a/.env.local", "prod.env", "id_rsa", "tls.key", "aws_credentials", "secrets.yml", "hf_token"]
    code = ["env.py", "token.py", "tokenizer.json", "secrets.py", "keys.txt", "environment.yml"]
    assert list(filter(_texts.may_hold_secrets, secret + code)) == secret


def change(text, arguments="x"):
    file = {
        "path": text,
        "change": "changed",
        "note": text,
        "patch": f"--- a\n+++ b\n+{text}\n",
        "added": 1,
        "removed": 0,
    }
    return {
        "since": text,
        "settings": [{"name": "arguments", "before": text, "after": f"{text} {arguments}{text}"}],
        "environment": [{"name": text, "change": "added"}],
        "code": {"before": text, "after": text, "unknown": None, "files": [file], "more_files": 0},
    }


def test_hosts_share_what_they_have_in_common():
    changes = _changes.combine({"a": change("t"), "b": change("t", "y")})
    assert [_changes.where(each, changes) for each in (*changes["settings"], *changes["code"])] == [
        " on a",
        " on b",
        "",
    ]


def test_users_text_stays_text_on_the_page():
    def tags(text):
        found, parser = [], HTMLParser()
        parser.handle_starttag = lambda *tag: found.append(tag)
        changes = _changes.combine({text: change(text), "b": change(text, "y")})
        row = defaultdict(str, id=text, label=text, outcome="failed", metrics={}, hosts={}, ready_seconds=1, seconds=1)
        page = _history_page.render([row | {"changes": changes}], [], {})
        assert "\x1b" not in page
        parser.feed(page)
        return found

    assert tags('"></pre><script>alert(1)</script><!--\x1b[2J') == tags("plain")
