"""Which logs show that a run with exit status 0 has not finished."""

from types import SimpleNamespace

import pytest

from plugins.module_utils._base._redaction import Redactor
from plugins.module_utils._log._logs import Log
from plugins.module_utils._state import _early_exits


def steps(numbers, total):
    return "".join(f"step {number}/{total} loss=1.5\n" for number in numbers)


def bar(numbers, total, more=""):
    return "".join(f"\r {100 * n // total}%|##  | {n}/{total} [00:01<00:09, 5.00it/s{more}]" for n in numbers) + "\n"


@pytest.mark.parametrize(
    ("log", "seconds_since_a_term", "cause"),
    [
        (steps(range(1, 101), 100_000) + "saved\n", None, "it was interrupted at step 100 of 100000"),
        (steps(range(1, 5001), 100_000), None, "it was interrupted at step 5000 of 100000"),
        (bar(range(40), 900), None, "it was interrupted at step 39 of 900"),
        (bar(range(901), 900, ", loss=1.5") + bar(range(20), 50), None, None),
        (steps(range(100), 100), None, None),
        (steps(range(0, 1000, 100), 1000), None, None),
        (steps([100, 200], 250), None, None),
        (steps(range(1, 101), 100_000) + "Early stopping\n", None, None),
        ("step=100 loss=1.5\n", None, None),
        ("step=100 loss=1.5\n", 5, "it was interrupted by a TERM"),
        ("step=100 loss=1.5\n", 86400, None),
        (steps(range(1, 101), 100), 5, None),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_the_log_and_a_term_tell_an_interruption_from_the_end(tmp_path, log, seconds_since_a_term, cause):
    (tmp_path / "log").write_text(log)
    status = {"ended_at": 1e9, **({"terminated_at": 1e9 - seconds_since_a_term} if seconds_since_a_term else {})}
    spec = SimpleNamespace(ready={"port": None, "url": None})
    assert _early_exits.cause(spec, Log(str(tmp_path / "log"), Redactor({})), status) == cause
