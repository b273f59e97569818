"""Reading metrics out of logs."""

import statistics
import tracemalloc
from functools import partial

import pytest

from plugins.module_utils._base import _regexes
from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._log import _batches, _metrics, _patterns
from plugins.module_utils._log._patterns import Patterns
from plugins.module_utils._log._reader import Reader


@pytest.fixture
def measure(tmp_path):
    def measure(text, pattern=r"v=(\S+)", growing=False):
        (tmp_path / "log").write_bytes(text.encode(errors="surrogateescape"))
        return _metrics.measure(Reader(str(tmp_path / "log"), patterns=Patterns({"v": pattern})), growing).get("v")

    return measure


@pytest.mark.parametrize(
    ("text", "pattern", "values"),
    [
        ("v=1\nv=-2.5e-3 v=.5\n", r"v=(\S+)", [1, -0.0025, 0.5]),
        ("v=1,234.5, v=0.5.\n", r"v=(\S+)", [1234.5, 0.5]),
        ("top1=0.75 top5=0.9\n", r"top1=[0-9.]+", [0.75]),
        ("12 tok/s\n", r"\d+ tok/s", [12]),
        ("a=1\nb=2\n", r"a=(\d)|b=(\d)", [1, 2]),
        ("\rv=1\rv=2\r\n\udcff v=\x1b[32m3\x1b[0m", r"v=(\S+)", [1, 2, 3]),
        ("v:\n7\nv: 8\n", r"^v:\s*(\d+)$", [8]),
        ("[00:01<00:09, 9.1it/s, v=0.25]\r{v=0.75} (v=1) v=2,lr=3 v=4|", r"v=(\S+)", [0.25, 0.75, 1, 2, 4]),
        ("{'loss': '2.31', 'grad_norm': '1.2'}\n{'loss': 0.5}\n", r"'loss': (\S+)", [2.31, 0.5]),
        ("v=tensor(0.5, grad_fn=<Mean>) v=np.float32(1e-05)\n", r"v=(\S+)", [0.5, 1e-5]),
        ("v=1.20k v=12k, v=3.5M] v=1.1kit/s\n", r"v=(\S+)", [1200, 12000, 3.5e6, 1100]),
        ("v=1.20k v=999 v=2G]\n", r"v=([0-9.]+)", [1200, 999, 2e9]),
        ("1.20k tok/s\n", r"\S+ tok/s", [1200]),
        ("v=1.20k\n", r"v=([0-9.]+)k", [1.2]),
        ("v=12ms v=3.2GB v=5Mi v=512kB v=45% v=7B v=2.5it/s]\n", r"v=(\S+)", [0.012, 3.2, 5, 512, 45, 7, 2.5]),
        ("v=1.2.3 v=5/100 v=0x1f v=1h30m v=0,25 v=2026-01-02 v=information v=1\n", r"v=(\S+)", [1]),
    ],
)
def test_values_as_jobs_print_them(measure, text, pattern, values):
    assert [value for _position, value in measure(text, pattern)["series"]] == values


def test_what_is_no_finite_number_stays_out_of_the_median(measure):
    found = measure("v=1\nv=inf\nv=12:30\nv=3\nv=NaN\nv=n/a\n")
    assert {"last": "nan", "median": 2, "count": 2, "skipped": 4, "series": [[1, 1], [3, 3]]}.items() <= found.items()
    assert {"last": None, "median": None, "count": 0, "skipped": 1, "series": []}.items() <= measure("v=soon\n").items()
    assert measure("nothing\n") is None


def test_a_quoted_nan_is_the_last_value(measure):
    assert measure("{'grad_norm': '1.2'}\n{'grad_norm': 'nan', 'x': 1}\n", r"'grad_norm': (\S+)")["last"] == "nan"


@pytest.mark.parametrize(
    ("text", "pattern", "values", "unit", "kind"),
    [
        ("v=900ms v=1.2s v=3 ms\n", r"v=([\d.]+)", [0.9, 1.2, 0.003], "s", "duration"),
        ("v=900ms\n", r"v=(\d+)ms", [900], "ms", "duration"),
        ("1.25it/s 2.50s/it\n", r"([\d.]+)(?:it/s|s/it)", [1.25, 0.4], "it/s", "rate"),
        ("2.50s/it\n", r"([\d.]+)s/it", [2.5], "s/it", "duration"),
        ("tok/s=3secret\n", r"tok/s=(\S+)", [3], "", "rate"),
    ],
)
def test_units_convert_unless_the_regex_spells_one_out(measure, text, pattern, values, unit, kind):
    found = measure(text, pattern)
    assert ([value for _position, value in found["series"]], found["unit"], found["kind"]) == (values, unit, kind)


def test_reading_goes_on_from_an_offset(tmp_path):
    path = tmp_path / "log"
    path.write_text("é=1\rb=2\nc=")
    assert list(_batches.batches(str(path), growing=True)) == [(["é=1", "b=2"], 9)]
    path.write_text("é=1\rb=2\nc=3\nd=4")
    assert list(_batches.batches(str(path), 9)) == [(["c=3"], 13), (["d=4"], 16)]
    assert list(_batches.batches(str(path), 16)) == []


def test_a_log_that_was_truncated_is_read_from_its_start(tmp_path):
    (tmp_path / "log").write_text("e=5\n")
    assert list(_batches.batches(str(tmp_path / "log"), 99)) == [(["e=5"], 4)]


def test_a_slow_regex_is_named_and_given_up_for_later_logs_while_the_others_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(_patterns, "bounded", partial(_regexes.bounded, seconds=0.1))
    patterns = Patterns({"slow": r"(\w+\s?)+=(\d)$", "v": r"v=(\d)"})
    for text in (f"{'a' * 60}!\nv=1\n", "v=1\n"):
        (tmp_path / "log").write_text(text)
        found = _metrics.measure(Reader(str(tmp_path / "log"), patterns=patterns))
        assert (found["v"]["last"], found["slow"]["count"]) == (1, 0)
        assert r"/(\w+\s?)+=(\d)$/ takes too long" in found["slow"]["error"]


def test_a_regex_that_is_only_slow_over_whole_logs_is_given_up_too(measure, monkeypatch):
    monkeypatch.setattr(_patterns, "MOST_SECONDS", -1)
    assert r"/v=(\S+)/ takes too long" in measure("v=1\n")["error"]


def test_a_line_that_is_still_being_written_does_not_count(measure):
    assert measure("v=1000\nv=10", growing=True)["last"] == 1000


@pytest.mark.parametrize("separator", ["\n", " "])
def test_no_value_is_lost_between_chunks_and_the_series_is_even(measure, monkeypatch, separator):
    monkeypatch.setattr(_batches, "_CHUNK", 101)
    monkeypatch.setattr(_batches, "_LONGEST_LINE", 50)
    values = range(1, 5001)
    found = measure("".join(f"v={value}{separator}" for value in values))
    assert (found["count"], found["median"]) == (5000, statistics.median(values))
    assert found["series"] == [[value, value] for value in (*values[::32], 5000)]


def test_the_sampled_median_is_not_misled_by_a_cycle(measure, monkeypatch):
    monkeypatch.setattr(_metrics, "EXACT_UP_TO", 2000)
    values = [step if step % 4 else 0 for step in range(40_000)]
    found = measure("".join(f"v={value}\n" for value in values))
    assert found["median"] == pytest.approx(statistics.median(values), rel=0.15)


def test_memory_does_not_grow_with_a_log_that_has_no_newline(tmp_path):
    with (tmp_path / "log").open("wb") as file:
        file.seek(64 << 20)
        file.write(b" v=7")
    tracemalloc.start()
    found = _metrics.measure(Reader(str(tmp_path / "log"), patterns=Patterns({"v": r"v=(\d)"})))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found["v"]["last"] == 7
    assert peak < 8 << 20


@pytest.mark.parametrize("pattern", ["(", 3])
def test_a_bad_regex_is_named(pattern):
    with pytest.raises(OpsError, match="the metric loss is not a valid regex"):
        Patterns({"loss": pattern})
