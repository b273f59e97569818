"""Records of other versions: an older one is completed, and what a newer one added is passed over and kept."""

import json
from pathlib import Path

import pytest
from support import run_module

from plugins.module_utils._base._redaction import seal
from plugins.module_utils._state import _journal, _lineage, _links, _releases, _runs
from plugins.module_utils._state._spec import Spec
from plugins.module_utils._state._store import DamagedRecord, Store, read_record

FROZEN = json.loads(Path(__file__).with_name("state.json").read_text())["files"]
RUN = "runs/000001_20261225-110415-7525c/run.json"


@pytest.fixture
def store(tmp_path):
    return Store("train", "h", str(tmp_path / "state"))


def call(module, store, **options):
    result = run_module(module, name=store.job, host=store.host, state_dir=store.state_dir, **options)
    assert not result.get("failed"), result
    return result


def put(store, name, record):
    path = Path(store.path(name))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record))
    return path


def test_an_old_record_gets_every_field_that_is_written_today(store):
    today = store.sibling("today")
    call("job_check", today, gpus=[], pivot="1")
    call("job_start", today, command="true", gpus=[], settle=0)
    run = json.loads(Path(_runs.current(today).folder, "run.json").read_text())
    journal = json.loads(Path(today.path("journal.json")).read_text())
    put(store, RUN, FROZEN[RUN])
    put(store, "journal.json", FROZEN["journal.json"])

    old = _runs.current(store)

    assert old.record.keys() == run.keys()
    assert old.spec.ready.keys() == run["spec"]["ready"].keys()
    assert _journal.read(store).keys() == journal.keys()


def test_a_run_of_1_0_0_gets_no_guard_even_after_its_record_was_rewritten(store):
    put(store, RUN, FROZEN[RUN])
    _runs.current(store).update(resume_args=["--resume"])

    result = call("job_guard", store, guard=seal({"restarts": 1}))

    assert not result["changed"] and "cannot be guarded until its next start" in result["hints"][0]


@pytest.mark.parametrize("since_1_1_0, is_awaited", [({}, False), ({"resumed": True}, True)])
def test_a_rollback_by_1_0_0_to_another_job_settles_the_journal_that_it_left_open(store, since_1_1_0, is_awaited):
    stopped = [{"job": "train", "id": "20261225-110415-7525c", "by": "pivot"}]
    put(store, RUN, FROZEN[RUN])
    put(store, "journal.json", {**FROZEN["journal.json"], "owed": stopped})
    put(store.sibling("serve"), RUN, {**FROZEN[RUN], "origin": {"by": "rollback"}, **since_1_1_0})

    cut_off = {"job": "train", "at": FROZEN["journal.json"]["claimed_at"]}
    assert _lineage.cut_off(store) == (cut_off if is_awaited else None)


def test_an_unknown_key_in_a_runs_spec_is_passed_over_and_kept(store):
    path = put(store, RUN, {**FROZEN[RUN], "spec": {**FROZEN[RUN]["spec"], "invented": 1}, "later": 2})

    result = call("job_info", store)
    _runs.current(store).update(good=False)

    assert ([run["label"] for run in result["runs"]], result["hints"]) == (["first"], [])
    rewritten = json.loads(path.read_text())
    assert (rewritten["spec"]["invented"], rewritten["later"], rewritten["good"]) == (1, 2, False)


@pytest.mark.parametrize(
    "name, rewrite",
    [
        ("journal.json", lambda store: _journal.update(store, switching=True)),
        ("staged.json", lambda store: _releases.stage(store, Spec(*[None] * 11), {})),
        ("links.json", lambda store: _links.switch(store, {}, None)),
        ("set_aside.json", lambda store: call("job_set_aside", store, paths=[store.path("output")])),
    ],
)
def test_an_unknown_key_outlasts_a_rewrite(store, tmp_path, name, rewrite):
    before = {**json.loads(json.dumps(FROZEN[name]).replace('"/root', f'"{tmp_path}')), "later": 2}
    path = put(store, name, before)

    rewrite(store)

    after = json.loads(path.read_text())
    assert after != before and after["later"] == 2


@pytest.mark.parametrize("damage", [{"format": 0}, {"format": "1"}, {"spec": []}, {"spec": {}}, {"origin": None}])
def test_a_record_that_cannot_be_upgraded_is_damaged(store, damage):
    with pytest.raises(DamagedRecord, match="is damaged"):
        read_record(str(put(store, RUN, {**FROZEN[RUN], **damage})), {})
