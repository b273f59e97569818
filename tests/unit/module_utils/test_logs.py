"""Excerpts of logs."""

import re
from pathlib import Path

import pytest

from plugins.module_utils._base._redaction import Redactor
from plugins.module_utils._log._logs import Log

SECRET = "hf_0123456789"


def log_of(folder, content, after=0, secret=SECRET):
    with (folder / "log").open("wb") as file:
        file.seek(after)
        file.write(content)
    return Log(str(folder / "log"), Redactor({"HF_TOKEN": secret}))


def bytes_read():
    return int(re.search(r"rchar: (\d+)", Path("/proc/self/io").read_text())[1])


def test_a_tail_is_safe_to_show(tmp_path):
    log = log_of(tmp_path, f"old\n10%\r99%\r\n\x1b]0;title\x07\x1b[2Ja\x08\x9b {SECRET}\n\n".encode())
    assert log.tail(2) == ["99%", "a?? <HF_TOKEN>"]


@pytest.mark.parametrize("end", [b"\nthe end\n", b"the end"])
def test_only_the_end_of_a_huge_log_is_read(tmp_path, end):
    log, before = log_of(tmp_path, end, after=10**10), bytes_read()
    assert log.last_line().endswith("the end")
    assert log.traceback() == []
    assert bytes_read() - before < 5 << 20


def test_a_value_that_the_start_of_the_excerpt_cuts_is_not_shown(tmp_path):
    secret = "x" * 4999 + "y"
    assert not set("xy") & set(log_of(tmp_path, secret.encode() * 20, secret=secret).last_line())
