"""What the callback brief leaves out, and what it keeps."""

from plugins.plugin_utils._base._screen import PROGRESS
from plugins.plugin_utils._fleet._records import Attempt, Failure, HostRecord, Plan, Stop
from plugins.plugin_utils._fleet._verbs import VERBS
from plugins.plugin_utils._reports._progress_line import ProgressLine
from plugins.plugin_utils._reports._report import long_text, short_text
from plugins.plugin_utils._reports._summary import present


def stopped(signal, seconds, used_mib):
    processes = {"stopped_count": 2, "signal": signal, "seconds": seconds}
    gpus = [{"index": 0, "name": "H100", "used_mib": used_mib, "total_mib": 80}]
    return HostRecord("train", forward=Attempt(stop=Stop(processes=processes, gpus=gpus)))


def summary_of(records):
    return present(Plan(VERBS["stop"], dict.fromkeys(records, "train")), records, check=False)


def test_hosts_that_agree_share_a_row_and_one_that_was_killed_does_not():
    records = {"a": stopped("TERM", 1, 0), "b": stopped("KILL", 40, 0), "c": stopped("TERM", 3, 7)}
    records["c"].hints = ["the disk is nearly full"]

    lines = [" ".join(line.split()) for line in short_text(summary_of(records)).splitlines()]

    assert lines[2].startswith("a, c ") and lines[2].endswith("4 by TERM in 3.0 s up to 7/80")
    assert lines[3].startswith("b ") and lines[3].endswith("2 by KILL in 40.0 s 0: 0/80")
    assert lines[4:] == ["GPUs: H100", "c: WARNING: the disk is nearly full"]


def test_after_a_failure_nothing_is_left_out():
    records = {"a": stopped("TERM", 1, 0), "b": stopped("TERM", 1, 0)}
    records["b"].forward.failure = Failure("Stop", "GPU 0 is busy", 1)
    summary = summary_of(records)

    assert short_text(summary) == long_text(summary)


def test_without_a_terminal_progress_is_told_ever_more_seldom():
    printed, now = [], 0
    line = ProgressLine(printed.append, terminal=False, clock=lambda: now)
    line.begin("Launch")

    for now in range(0, 900, 3):
        line.display(f"{PROGRESS}{now} s")
    line.display("a message")

    assert printed == ["Launch ...", "15 s", "60 s", "195 s", "495 s", "795 s", "a message"]
