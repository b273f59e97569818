"""The text that ends a play."""

from plugins.module_utils._base._errors import Kind
from plugins.plugin_utils._fleet._records import Attempt, Failure, HostRecord, Plan
from plugins.plugin_utils._reports import _summary


def test_a_cause_comes_before_the_hosts_that_only_follow_it():
    failures = {
        "a": Failure("Stop", "it failed on another host", 1, kind=Kind.FOLLOWS),
        "b": Failure("Stop", "later", 3),
        "c": Failure("Stop", "no bucket", 2),
    }
    records = {host: HostRecord("train", forward=Attempt(failure=failure)) for host, failure in failures.items()}
    plan = Plan("pivot", dict.fromkeys(records, "train"))

    text = _summary.summarise(plan, records, 1, check=False)["text"]

    assert [line[0] for line in text.splitlines() if "Stop failed" in line] == ["c", "b", "a"]


def test_the_headline_has_the_whole_cause_and_not_a_peers_echo():
    cause = f"OSError: {'x' * 230}; rank 1 was killed by signal 9 (SIGKILL)"
    causes = {"a": "RuntimeError: Connection closed by peer", "b": cause, "c": "KeyError: 1"}
    failures = {host: Failure("Launch", "crashed", at, cause=causes[host]) for at, host in enumerate(causes)}
    records = {host: HostRecord("train", forward=Attempt(failure=failure)) for host, failure in failures.items()}

    summary = _summary.summarise(Plan("pivot", dict.fromkeys(records, "train")), records, 1, check=False)

    assert f". Cause: {cause} (" in summary["headline"]


def test_the_end_of_the_output_is_shown_only_if_it_adds_to_the_traceback():
    def text(tail):
        failure = Failure("Launch", "crashed", 0, traceback=["Traceback", "  line 1", "KeyError"], tail=tail)
        records = {"a": HostRecord("train", forward=Attempt(failure=failure))}
        return _summary.summarise(Plan("pivot", {"a": "train"}), records, 1, check=False)["text"]

    assert "End of the output" not in text(["  line 1", "KeyError"])
    assert text(["KeyError", "saved"]).endswith("End of the output on a:\n    KeyError\n    saved")
