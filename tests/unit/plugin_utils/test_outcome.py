"""The outcome of a play, and the file that holds it."""

import json
import os

import pytest

from plugins.module_utils._base._errors import OpsError
from plugins.plugin_utils._base._summary_file import SummaryFile
from plugins.plugin_utils._fleet import _outcome
from plugins.plugin_utils._fleet._records import Attempt, Failure, HostRecord, Launch, Plan, Stop
from plugins.plugin_utils._fleet._verbs import VERBS

OLD = [{"job": "train", "id": "1"}]
NEW = Attempt(launch=Launch("train", "2", started=True))
BACK = {"touched": True, "fallbacks": OLD, "forward": NEW, "back": Attempt(launch=Launch("train", "3", True, True))}


@pytest.mark.parametrize(
    ("playbook", "hosts", "outcome"),
    [
        ("pivot", [{}, {"unknown": True}], "refused"),
        ("pivot", [BACK, BACK], "brought_back"),
        ("pivot", [BACK, {"forward": NEW, "touched": True}], "brought_back"),  # Nothing ran on the second.
        ("pivot", [BACK, {"touched": True, "found": {"hand_started": [1]}}], "needs_attention"),
        ("pivot", [BACK, {"touched": True, "fallbacks": OLD}], "needs_attention"),
        ("pivot", [BACK, {**BACK, "unknown": True}], "needs_attention"),
        ("pivot", [BACK, {**BACK, "back": Attempt(failure=Failure("Rollback", "no", 1))}], "needs_attention"),
        ("pivot", [{**BACK, "back": Attempt(launch=Launch("train", "3", True))}], "needs_attention"),
        ("launch", [{"forward": NEW}], "needs_attention"),
        ("stop", [{}], "refused"),
        ("stop", [{"unknown": True}], "needs_attention"),
        ("stop", [{}, {"forward": Attempt(stop=Stop())}], "needs_attention"),
    ],
)
def test_the_outcome_of_a_failure(playbook, hosts, outcome):
    records = {str(number): HostRecord("train", **fields) for number, fields in enumerate(hosts)}
    plan = Plan(VERBS[playbook], dict.fromkeys(records, "train"))
    assert _outcome.of_change(False, plan, records, check=False) == outcome
    assert _outcome.of_change(False, plan, records, check=True) == "refused"


@pytest.mark.parametrize(
    ("is_troubled", "reading", "outcome"),
    [
        (True, {"settings": {}, "error": None}, "needs_attention"),
        (False, {"error": "job_gpus: no"}, "refused"),
        (False, {"settings": {}, "error": None}, "refused"),
        (False, {"settings": {}, "error": "unreachable"}, "needs_attention"),
    ],
)
def test_the_outcome_of_a_report(is_troubled, reading, outcome):
    assert _outcome.of_report({"a": reading}, ["a"], is_troubled) == outcome
    assert _outcome.of_report({"a": reading}, [], False) == "well"


def test_a_reader_keeps_a_whole_file_and_a_link_stays_a_link(tmp_path):
    link, real = tmp_path / "link.json", tmp_path / "new/real.json"
    link.symlink_to(real)
    file = SummaryFile(str(link), "pivot", False, 1)
    file.write({"text": "first \udcff"})
    with link.open() as reader:
        file.write({"text": "second"})
        assert json.load(reader)["text"] == "first \udcff"
    assert (json.loads(real.read_text())["text"], real.stat().st_mode & 0o777) == ("second", 0o600)
    assert link.is_symlink()
    assert os.listdir(real.parent) == ["real.json"]


@pytest.mark.parametrize("name", ["pipe", ".", "new/", "pipe/under"])
def test_only_a_file_is_ever_replaced(tmp_path, name):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OpsError, match=r"^summary_json: "):
        SummaryFile(f"{tmp_path}/{name}", "pivot", False, 1).write({})
    assert [path.is_fifo() for path in tmp_path.iterdir()] == [True]
