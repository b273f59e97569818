"""The text that ends a play."""

from plugins.module_utils._base._errors import Kind
from plugins.plugin_utils._fleet._records import Attempt, Failure, HostRecord, Plan
from plugins.plugin_utils._fleet._verbs import VERBS
from plugins.plugin_utils._reports import _summary
from plugins.plugin_utils._reports._report import long_text


def test_a_cause_comes_before_the_hosts_that_only_follow_it():
    failures = {
        "a": Failure("Stop", "it failed on another host", 1, kind=Kind.FOLLOWS),
        "b": Failure("Stop", "later", 3),
        "c": Failure("Stop", "no bucket", 2),
    }
    records = {host: HostRecord("train", forward=Attempt(failure=failure)) for host, failure in failures.items()}
    plan = Plan(VERBS["pivot"], dict.fromkeys(records, "train"))

    text = long_text(_summary.present(plan, records, check=False))

    assert [line[0] for line in text.splitlines() if "Stop failed" in line] == ["c", "b", "a"]


def test_the_headline_has_the_whole_cause_and_not_a_peers_echo():
    cause = f"OSError: {'x' * 230}; rank 1 was killed by signal 9 (SIGKILL)"
    causes = {"a": "RuntimeError: Connection closed by peer", "b": cause, "c": "KeyError: 1"}
    failures = {host: Failure("Launch", "crashed", at, cause=causes[host]) for at, host in enumerate(causes)}
    records = {host: HostRecord("train", forward=Attempt(failure=failure)) for host, failure in failures.items()}

    summary = _summary.present(Plan(VERBS["pivot"], dict.fromkeys(records, "train")), records, check=False)

    assert summary.headline.endswith(f". Cause: {cause}")


def test_the_end_of_the_output_is_shown_only_if_it_adds_to_the_traceback():
    def text(tail):
        failure = Failure("Launch", "crashed", 0, traceback=["Traceback", "  line 1", "KeyError"], tail=tail)
        records = {"a": HostRecord("train", forward=Attempt(failure=failure))}
        return long_text(_summary.present(Plan(VERBS["pivot"], {"a": "train"}), records, check=False))

    assert "End of the output" not in text(["  line 1", "KeyError"])
    assert text(["KeyError", "saved"]).endswith("End of the output on a:\n    KeyError\n    saved")
