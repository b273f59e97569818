"""push, fetch and exec, with both ends in this process."""

import os
import random
import shutil
import socket
import threading
from contextlib import contextmanager, suppress

import pytest
from support import wait_for

from plugins.module_utils._base import _wire
from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._base._redaction import seal
from plugins.module_utils._base._wire import DATA, ERRORS, Ended, Wire
from plugins.module_utils._files import _transfer
from plugins.module_utils._files._transfer import Destination, Entry, Receiver
from plugins.plugin_utils._roles import _push

CODE = {"train.py": "v1"}
LARGE = random.Random(0).randbytes(5 << 20)


@contextmanager
def talking(talk):
    """Gives one end of a wire, while ``talk`` has the other."""
    ours, theirs = socket.socketpair()

    def run():
        with theirs, suppress(Ended, ConnectionError):
            talk(Wire(theirs.fileno(), theirs.fileno()))

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield Wire(ours.fileno(), ours.fileno())
    finally:
        ours.close()
        thread.join()


@pytest.fixture
def job(job, monkeypatch):
    def call(module, talk, **options):
        monkeypatch.setattr(_wire, "to_the_controller", lambda: talking(talk))
        return job.call(module, **options)

    def push(files, paths=("data",), **options):
        job.write(home := job.root / "at-home", files)
        entries = _push._entries(str(home), list(paths), [])
        return call("job_push", lambda wire: _transfer.send(wire, entries), paths=list(paths), **options)

    def fetch(run, *paths, **options):
        shutil.rmtree(folder := job.root / "fetched", ignore_errors=True)
        folder.mkdir()
        place = Destination(str(folder), str(job.root / "drafts"))

        def talk(wire):
            job.tally = Receiver(wire, lambda entry: (place, entry), False).receive()

        call("job_fetch", talk, run=run, paths=list(paths), **options)
        return job.contents(folder)

    def execute(command, **options):
        streams = {DATA: b"", ERRORS: b""}

        def talk(wire):
            while True:
                kind, data = wire.receive()
                streams[kind] += data

        return call("job_exec", talk, command=command, has_code=True, **options)["status"], *streams.values()

    job.push, job.fetch, job.execute = push, fetch, execute
    return job


def copy(entries, folder, advance=lambda _count: None):
    folder.mkdir(exist_ok=True)
    place = Destination(str(folder), f"{folder}.drafts")
    with talking(lambda wire: _transfer.send(wire, entries, advance)) as wire:
        return Receiver(wire, lambda entry: (place, entry), False).receive()


def offer(path):
    return [_transfer.entry_of(path.name, str(path), lambda _path: False)]


@pytest.mark.parametrize("changes", [False, True])
def test_a_cut_copy_has_no_name_and_goes_on_unless_its_source_has_changed(tmp_path, changes):
    (source := tmp_path / "ckpt.pt").write_bytes(LARGE)
    sent = []

    def cut(count):
        sent.append(count)
        if sum(sent) == 3 << 20:
            raise Ended

    with pytest.raises(Ended):
        copy(offer(source), tmp_path / "to", cut)
    assert not list((tmp_path / "to").iterdir())
    source.write_bytes(LARGE[::-1] if changes else LARGE)

    assert copy(offer(source), tmp_path / "to")["bytes"] == (5 if changes else 2) << 20
    assert (tmp_path / "to/ckpt.pt").read_bytes() == source.read_bytes()
    again = copy(offer(source), tmp_path / "to")
    assert (again["files"], again["present"]) == (0, 1)


@pytest.mark.parametrize(("name", "arrives"), [("ckpt.pt", False), ("events.out.tfevents.1", True)])
def test_a_file_that_keeps_changing_arrives_only_if_it_is_a_log(tmp_path, name, arrives):
    (source := tmp_path / name).write_bytes(b"start")

    def grow(_count):
        with source.open("ab") as file:
            file.write(b"more")

    assert copy(offer(source), tmp_path / "to", grow)["missed"] == (not arrives)
    assert (tmp_path / "to" / name).exists() == arrives


def test_nothing_is_written_outside_whatever_the_names_and_links_say(tmp_path):
    (source := tmp_path / "source").write_text("x")
    (outside := tmp_path / "outside").mkdir()
    (to := tmp_path / "to").mkdir()
    (to / "mine").symlink_to(outside)
    (to / "file").symlink_to(outside / "file")
    file = offer(source)[0]
    links = {"up": "..", "root": str(outside), "a/here": "..", "a/out": "here/../outside"}
    names = ["../outside/x", f"{outside}/x", "a/../../outside/x", "", "mine/x", "a/here/x", "n\0l", "file"]
    entries = [Entry(path, 0o120777, link=link) for path, link in links.items()]

    tally = copy([*entries, *(file._replace(path=name, mode=0o104777) for name in names)], to)

    assert not list(outside.iterdir())
    assert (tally["files"], tally["missed"]) == (2, 10)
    assert (to / "file").lstat().st_mode == 0o100755


def test_what_was_pushed_stays_and_what_a_run_makes_of_it_goes_with_the_run(job):
    odd = os.fsdecode(b"data/caf\xe9 'x'\n.txt")
    assert job.push({"data/a": "a", "data/init.pt": "0", odd: "odd", "data/README": "same"})["files"] == 4
    job.deploy({**CODE, "data/README": "same"})
    assert job.start("r1", "echo 100 > data/init.pt; echo c > data/cache")["hints"] == []
    assert "data/README" in job.push({"data/late": "late"}, ["data/late", "data/README"])["hints"][0]

    said = job.restart("r2")["warnings"]

    assert job.saved_by("r1") == {"data/init.pt": "100\n", "data/cache": "c\n"}
    assert job.contents(job.work) == {**CODE, "data/a": "a", odd: "odd", "data/late": "late", "data/README": "same"}
    assert "data/init.pt changed" in said[0]
    again = job.push({"data/a": "new"})
    assert (again["files"], again["present"], (job.work / "data/a").read_text()) == (2, 2, "new")


def test_a_push_replaces_no_file_of_a_run_and_a_run_that_returns_destroys_none_that_stays(job):
    job.deploy(CODE)
    job.start("r1", "mkdir data; echo mine > data/a")
    assert "the newest run wrote" in job.push({"data/a": "pushed"})["troubles"][0]
    job.restart("r2")
    assert job.push({})["files"] == 1

    job.stop()
    said = job.call("job_start", run="r3", from_run="r2", files_of="r2", gpus=[])["warnings"]
    assert (said, (job.work / "data/a").read_text()) == ([], "pushed")
    said = job.restart("r4", files_of="r1")["warnings"]

    assert (job.work / "data/a").read_text() == "mine\n"
    assert job.contents(said[0].rpartition(" ")[2]) == {"data/a": "pushed"}


def test_a_push_to_a_shared_path_goes_to_its_storage_and_outlasts_a_way_back(job):
    shared = {"data": str(job.root / "big/store")}
    assert job.push({"data/a": "a"}, shared_paths=shared)["to"] == [shared["data"]]
    job.deploy(CODE, shared)
    job.start("r1", "echo 1 > data/cache")
    job.restart("r2", "echo 2 > data/other")
    job.push({"data/b": "b"}, shared_paths=shared)

    job.restart("r3", files_of="r1")

    assert job.contents(shared["data"]) == {"a": "a", "b": "b", "cache": "1\n"}


def test_a_pushed_folder_that_becomes_a_shared_path_keeps_its_content(job):
    job.push({"data/a": "a"})
    job.deploy(CODE, {"data": ""})
    job.start("r1")
    assert (job.work / "data").is_symlink() and (job.work / "data/a").read_text() == "a"


def test_a_push_that_would_fill_the_disk_is_refused_and_check_mode_writes_nothing(job, disk):
    job.naming["state_dir"] = str(small := disk("tmpfs", "4m"))
    assert job.push({"data/a": LARGE}, check=True)["bytes"] == len(LARGE)
    assert not list(small.iterdir())
    with pytest.raises(OpsError, match="would fill the disk"):
        job.push({})


def test_fetch_finds_a_runs_files_by_path_or_glob_and_in_shared_paths_as_it_left_them(job):
    job.deploy(CODE, {"ckpt": ""})
    job.write(job.state / "shared/ckpt", {"old.pt": "old"})
    os.utime(job.state / "shared/ckpt/old.pt", (1, 1))
    job.start("r1", "mkdir -p tb/x; echo 1 > tb/x/events; echo 1 > 'a[1].pt'; echo 1 > ckpt/s.pt; ln -s 'a[1].pt' last")
    job.restart("r2", "echo 2 > ckpt/s.pt; ln -s /etc dir; mkfifo pipe")

    assert set(job.fetch("r1")) == {"tb/x/events", "a[1].pt", "ckpt/s.pt", "last"}
    assert (job.root / "fetched/last").is_symlink()
    assert job.fetch("r1", "last") == {"last": "1\n"}
    assert job.fetch("r1", "*.pt") == {"a[1].pt": "1\n", "ckpt/s.pt": "1\n", "ckpt/old.pt": "old"}
    assert set(job.fetch("r1", "a[1].pt", "./tb/")) == {"a[1].pt", "tb/x/events"}
    assert job.fetch("r2") == {"ckpt/s.pt": "2\n"}
    found = job.call("job_files", paths=["r1", "t*", "../r2"])
    assert (found["run"], found["matched"], found["rows"]) == ("r1", ["t*"], [("tb/x/events", 1, 2)])
    assert "dir, pipe" in job.call("job_files")["hints"][0]


def test_a_file_that_was_only_linked_and_then_overwritten_is_not_passed_off_as_the_earlier_runs(job):
    job.deploy(CODE, {"ckpt": ""})
    job.start("r1", "echo 1 > ckpt/s.pt", keep_gib=0)
    job.restart("r2", "echo 22 > ckpt/s.pt", keep_gib=0)
    assert (job.fetch("r1"), job.tally["troubles"]) == ({}, ["ckpt/s.pt: a later run has overwritten it"])


def test_a_checkpoint_that_the_job_is_writing_is_not_fetched(job):
    job.deploy(CODE)
    job.start("r1", "echo 1 > old.pt; exec 5> new.pt; echo half >&5; (while touch new.pt; do sleep 1; done) &")
    assert job.fetch("r1") == {"old.pt": "1\n"}
    assert job.tally["troubles"] == ["new.pt: it is being written. Try again"]


def test_the_code_of_a_run_comes_back_also_from_a_pruned_release(job):
    for number in range(6):
        job.deploy({"train.py": f"v{number}", "lib/same.py": "same"}, keep=1)
        job.restart(f"r{number}", "echo out > out")
    assert len(list((job.state / "releases").glob("*.json"))) < 6
    assert job.fetch("r0", code=True) == {"train.py": "v0", "lib/same.py": "same"}
    assert job.fetch("r5", "train.py", code=True) == {"train.py": "v5"}


def test_what_exec_writes_stays_only_if_nothing_runs(job):
    job.deploy({"prepare.sh": "mkdir data; echo d > data/train.bin"})
    assert job.execute(["sh", "prepare.sh"]) == (0, b"", b"")
    job.start("r1", "mkdir out; echo 1 > out/ckpt.pt")
    job.execute("echo early > out/early.json")
    job.stop()
    job.execute("echo late > out/late.json; echo 2 >> out/ckpt.pt")
    assert job.fetch("r1", "out/late.json") == {"out/late.json": "late\n"}

    job.start("r2")

    assert job.saved_by("r1") == {"out/ckpt.pt": "1\n2\n", "out/early.json": "early\n"}
    assert set(job.contents(job.work)) == {"prepare.sh", "data/train.bin", "out/late.json"}


def test_exec_has_the_runs_environment_but_not_its_marker_and_hides_secrets(job):
    job.deploy(CODE)
    job.start("r1", env=seal({"HF_TOKEN": "hf_abcdefghijkl"}))
    split = "printf hf_abc; sleep 0.3; echo defghijkl"

    seen = job.execute(rf'echo "$PWD [$DFLASH_OPS_RUN]"; {split}; printf "\377\0end"; echo $HF_TOKEN >&2; exit 7')

    assert seen == (7, f"{job.work} []\n<HF_TOKEN>\n".encode() + b"\xff\0end", b"<HF_TOKEN>\n")
    assert job.execute(["no-such-program"]) == (127, b"", b"no-such-program: No such file or directory\n")
    assert job.execute("kill -9 $$")[0] == 137
    assert job.execute(["head", "-c", "3000000", "/dev/zero"])[1] == bytes(3000000)


def test_what_exec_leaves_running_is_no_part_of_the_run(job):
    job.deploy(CODE)
    job.start("r1")
    pid = int(job.execute("sleep 600 & echo $!")[1])
    try:
        job.stop()
        wait_for(lambda: job.call("job_info")["runs"][0]["state"] == "stopped")
        assert os.path.exists(f"/proc/{pid}/cwd")
    finally:
        os.kill(pid, 9)
