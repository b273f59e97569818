"""A report in pieces for AWX, and whole for a terminal."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils._reports import _printing


def texts(longest):
    line = st.builds(lambda word, times: word * times, st.sampled_from("xé語🙂"), st.integers(0, longest))
    return st.lists(line, min_size=1, max_size=30).map(lambda lines: "\n".join(lines) + "\n")


@given(texts(2000))
def test_every_piece_fits_an_event_and_no_character_is_lost(text):
    pieces = list(_printing.events(text))
    assert all(0 < len(piece.replace("\n", "\r\n").encode()) <= 1024 and piece.endswith("\n") for piece in pieces)
    assert "".join(pieces).replace("\n", "") == text.replace("\n", "")


@given(texts(255))
def test_lines_that_fit_stay_as_they_are(text):
    assert "".join(_printing.events(text)) == text


@pytest.mark.parametrize("text", ["one\n\ntwo", "x" * 2000 + "\n" + "語" * 2000])
def test_a_terminal_gets_the_report_unbroken(text, capsys, monkeypatch):
    monkeypatch.delenv("AWX_ISOLATED_DATA_DIR", raising=False)
    _printing.print_lines(text)
    assert capsys.readouterr().out == f"{text}\n"
