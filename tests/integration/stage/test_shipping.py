"""What reaches a host, how little is sent for it, and what a broken copy leaves."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import run_module

from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._deploy import _building
from plugins.module_utils._state import _guard_notes
from plugins.plugin_utils._shipping import _source


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def stage_and_compare(site):
    result = site.stage()
    assert site.listing(result["path"]) == site.listing(site.src)
    return result


def test_each_kind_of_change_arrives_and_known_content_is_not_sent_again(site):
    weights = site.write("data/weights.bin", noise(200_000))
    script = site.write("run.sh", "true\n")
    site.write("empty")
    site.write("read only é.txt", "text", 0o444)
    site.write(os.fsdecode(b"caf\xe9.py"), "x = 1\n")
    (site.src / "empty folder").mkdir()
    (site.src / "link").symlink_to("data/weights.bin")
    changes = [
        lambda: script.write_text("false\n"),
        lambda: script.chmod(0o755),
        lambda: weights.chmod(0o600),
        lambda: shutil.copy(weights, site.src / "copy.bin"),
        lambda: (site.src / "data").rename(site.src / "renamed"),
        lambda: (script.unlink(), site.write("run.sh/inner", "now a folder")),
        lambda: (shutil.rmtree(script), script.symlink_to("empty")),
        (site.src / "empty folder").rmdir,
        (site.src / os.fsdecode(b"caf\xe9.py")).unlink,
    ]
    first = stage_and_compare(site)
    original = site.listing(first["path"])
    assert first["sent_bytes"] > 200_000
    for change in changes:
        change()
        result = stage_and_compare(site)
        assert result["changed"] and result["sent_bytes"] < 500
    again = site.stage()
    assert (again["changed"], again["sent_bytes"]) == (False, 0)
    assert site.listing(first["path"]) == original


def test_one_line_in_ten_thousand_files_costs_about_that_file(site):
    for number in range(10_000):
        site.write(f"{number % 100}/{number}.txt", str(number))
    site.stage()
    site.write("7/7.txt", "changed")

    result = site.stage()

    assert result["sent_bytes"] < 300
    assert Path(result["path"], "7/7.txt").read_text() == "changed"
    assert Path(result["path"], "8/108.txt").read_text() == "108"


def test_going_back_to_earlier_code_sends_nothing(site):
    first, _second = site.version(1), site.version(2)
    site.write("train.py", "version = 1\n")
    result = site.stage()
    assert (result["release"], result["sent_bytes"], result["changed"]) == (first, 0, True)


def test_a_large_parcel_is_streamed_and_a_cut_one_is_never_used(site):
    site.write("weights.bin", noise(2 << 20))
    with pytest.raises(OpsError, match=r"incomplete|changed during the copy"):
        site.stage(send=lambda data, path: Path(path).write_bytes(data[: len(data) // 2]))
    assert not os.listdir(site.releases)
    release = stage_and_compare(site)["release"]
    assert sorted(os.listdir(site.releases)) == [release, f"{release}.json"]


def test_a_file_edited_after_the_scan_is_noticed(site, monkeypatch):
    site.write("train.py", "x = 1\n")
    pack = _source.pack
    monkeypatch.setattr(_source, "pack", lambda *arguments: (site.write("train.py", "x = ("), pack(*arguments)))
    with pytest.raises(OpsError, match="changed during the copy"):
        site.stage()
    assert not site.kept()


@pytest.mark.parametrize("module, name", [(_building, "_receive"), (os, "rename")], ids=["copying", "renaming"])
def test_a_stage_killed_half_way_is_finished_by_the_next(site, module, name):
    old = site.version(1)
    site.write("train.py", "version = 2\n")
    if not (pid := os.fork()):
        try:
            setattr(module, name, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
            site.stage()
        finally:
            os._exit(1)
    assert os.waitpid(pid, 0)[1] == signal.SIGKILL
    assert site.check()["release"] == old

    new = stage_and_compare(site)["release"]

    assert set(os.listdir(site.releases)) == {old, f"{old}.json", new, f"{new}.json"}


@pytest.mark.parametrize("damage", ["", "{", "[]", '{"format": 1}'])
def test_a_release_with_a_damaged_record_is_named_and_staged_afresh(site, damage):
    old = site.version(1)
    (site.releases / f"{old}.json").write_text(damage)
    result = stage_and_compare(site)
    assert result["release"] == f"{old}.1"
    assert f"{old}.json is damaged" in result["hints"][0]


def test_a_damaged_note_of_what_is_staged_stops_a_launch_until_the_next_deploy(site):
    release = site.version(1)
    Path(site.store.path("staged.json")).write_text("{")
    with pytest.raises(OpsError, match=r"damaged.*deploy again"):
        site.check(command="true")
    site.stage()
    assert site.check(command="true")["release"] == release


def test_a_file_edited_on_the_host_is_kept_there_and_reaches_no_new_release(site):
    site.write("model.py", "layers = 2\n")
    edited = site.releases / site.version(1) / "model.py"
    edited.write_text("layers = 3 # by hand\n")
    assert "model.py changed on the host" in site.check()["hints"][0]
    edited.write_text("layers = (\n")
    with pytest.raises(OpsError, match=r"model\.py, line 1"):
        site.check(command="python3 model.py")

    assert "so a fresh copy is staged" in stage_and_compare(site)["hints"][0]
    site.version(2, keep=0)
    stage_and_compare(site)
    assert (site.releases.parent / f"kept/release-{edited.parent.name}/model.py").read_text() == "layers = (\n"


def test_a_folder_removed_on_the_host_comes_back(site):
    (site.src / "out").mkdir()
    (site.releases / site.version(1) / "out").rmdir()
    stage_and_compare(site)


@pytest.fixture
def small_disk(site):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m,nr_inodes=60", "tmpfs", site.home], check=True)
    yield
    subprocess.run(["umount", site.home], check=True)


def test_a_full_disk_is_named_and_leaves_the_staged_release(site, small_disk):
    old = site.version(1)
    site.write("weights.bin", bytes(10 << 20))
    with pytest.raises(OpsError, match=r"not enough disk space.*needs 36\.0 MiB"):
        site.stage()
    for number in range(60):
        site.write(f"many/{number}")
    with pytest.raises(OpsError, match=r"cannot build the release.*No space left"):
        site.stage(exclude=["*.bin"])
    assert sorted(os.listdir(site.releases)) == [old, f"{old}.json"]
    assert site.check()["release"] == old


def test_what_a_killed_copy_left_does_not_count_against_the_next(site, small_disk):
    site.version(1)
    (site.releases / ".draft-1").mkdir()
    (site.releases / ".draft-1/half").write_bytes(bytes(20 << 20))
    assert site.version(2) in site.kept()


def test_shared_paths_outlive_the_release(site):
    site.write("checkpoints/local.pt", "not shipped")
    shared = {"checkpoints/": "", "out/logs": "~/big disk/logs/"}
    first = site.releases / site.version(1, shared=shared)
    (first / "checkpoints/1.pt").write_text("weights")
    (first / "out/logs/1.log").write_text("log")

    second = site.releases / site.version(2, shared=shared, keep=1)

    assert not first.exists()
    assert os.listdir(second / "checkpoints") == ["1.pt"]
    assert (site.home / "big disk/logs/1.log").read_text() == (second / "out/logs/1.log").read_text() == "log"
    assert not site.stage(shared={"./checkpoints": "", "out/logs/": "~/big disk/logs"})["changed"]


def test_check_mode_changes_nothing_and_finds_what_a_real_run_would(site):
    site.write("train.py", "x = 1\n")
    options = {"command": "python3 ../train.py", "chdir": "out", "links": {"~/out": "out"}, "shared": {"out": ""}}
    assert site.stage(check=True, check_command="touch ~/ran", **options)["changed"]
    assert not site.stage(check=True, **options)["hints"]
    assert "no release is staged" in site.check(check=True, command="python3 train.py")["hints"][0]
    assert not os.listdir(site.home)
    site.stage()
    before = site.listing(site.home)
    assert not site.stage(check=True)["changed"]
    site.write("train.py", "x = (\n")
    with pytest.raises(OpsError, match=r"train\.py, line 1"):
        site.stage(check=True, command="python3 train.py")
    site.write("weights.bin", noise(2 << 20))
    assert "not compiled" in site.stage(check=True)["hints"][0]
    assert site.listing(site.home) == before


def test_hiding_the_offer_garbles_nothing_in_the_result(site):
    site.write("train.py", "1")
    base = site.stage()["release"]
    offer = json.dumps({"digests": {}, "bytes": 1, "base": base})
    needs = run_module("job_release", name="train", offer=offer, python=sys.executable)["needs"]
    assert needs["base"] == base
    assert "***" not in json.dumps(needs)


def test_a_disk_that_tells_no_size_is_not_full(site):
    subprocess.run(["mount", "-t", "ramfs", "ramfs", site.home], check=True)
    try:
        site.write("train.py")
        assert site.stage()["changed"]
        assert _guard_notes.why_blind(str(site.releases)) is None
    finally:
        subprocess.run(["umount", site.home], check=True)
