"""The code is switched in one real folder, and each run's files move with it."""

import os

import pytest

from plugins.module_utils._base._errors import OpsError

LARGE = "x" * (2 << 20)


def test_only_code_that_differs_is_touched_and_it_gets_a_new_time(job):
    job.deploy({"train.py": "v = 1", "op.cu": "kernel", "old/gone.py": "", "shape": "a file"})
    job.start("1", "python3 -c 'import train, old.gone'")
    before = {name: (job.work / name).stat() for name in ("train.py", "op.cu")}
    job.write(job.src, {"old/gone.py": None, "shape": None})
    (job.src / "old").rmdir()

    job.deploy({"train.py": "v = 2", "shape/now": "a folder"})
    job.restart("2")
    assert job.contents(job.work) == job.contents(job.src)
    assert not (job.work / "old").exists()
    job.restart("3", from_run="1")

    assert (job.work / "op.cu").stat()[:3] == before["op.cu"][:3]
    assert (job.work / "op.cu").stat().st_mtime_ns == before["op.cu"].st_mtime_ns
    assert (job.work / "train.py").stat().st_mtime_ns > before["train.py"].st_mtime_ns
    assert job.files_of("2") is None


def test_bytecode_of_a_file_with_the_same_size_and_second_is_not_used(job, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.delenv("PYTHONPYCACHEPREFIX", raising=False)
    job.deploy({"model.py": "print(1)", "other.py": ""})
    job.start("1", "python3 -c 'import model, other'")
    job.deploy({"model.py": "print(2)"})
    job.restart("2")
    assert [path.name.partition(".")[0] for path in job.work.glob("__pycache__/*")] == ["other"]


def test_what_appeared_or_changed_goes_with_the_run_and_comes_back(job):
    job.deploy({"out/.keep": "", "config": "shipped", "deleted": "shipped"})
    script = """test -e out/ckpt.pt && exec sh -c 'echo ready; sleep 600'
    echo 1 >out/ckpt.pt; mkdir -p logs/deep .venv __pycache__; echo 2 >logs/deep/a; echo edited >config; rm deleted
    touch .venv/pyvenv.cfg __pycache__/f.nbi; ln -s deep logs/latest; echo 3 >$'n\\xff me'"""
    job.start("1", script)
    written = {"out/ckpt.pt": "1\n", "logs/deep/a": "2\n", "config": "edited\n", os.fsdecode(b"n\xff me"): "3\n"}
    staying = {".venv/pyvenv.cfg": "", "__pycache__/f.nbi": ""}

    second = job.restart("2", "true")

    assert job.saved_by("1") == written
    assert job.files_of("1")["bytes"] == sum(map(len, written.values())) + len("deep")
    assert job.contents(job.work) == {**job.contents(job.src), **staying}
    assert "config changed in the working folder" in second["hints"][0]

    job.restart("3", from_run="1")
    assert job.contents(job.work) == {**job.contents(job.src), **staying, **written}
    assert os.readlink(job.work / "logs/latest") == "deep"
    assert job.saved_by("1") == written


def test_new_code_on_old_files_wins_only_where_it_has_changed(job):
    job.deploy({"a": "shipped", "b": "shipped"})
    job.start("1", "echo -n own | tee a b c d", label="base")
    job.deploy({"b": "new", "c": "new"})

    result = job.restart("2", files_of="base", resume_args=["--resume"])

    assert job.contents(job.work) == {"a": "own", "b": "new", "c": "new", "d": "own"}
    assert "the new code takes the place of that run's b, c" in result["hints"]
    assert result["run"]["command"].endswith("--resume")


def test_from_needs_a_run_but_current_may_be_none(job):
    with pytest.raises(OpsError, match="launch_from: no run here has the label or id 'bsae'"):
        job.deploy({"a": ""}, files_of="bsae")
    job.deploy({"a": ""}, files_of="current")
    assert not job.start("1", files_of="current", resume_args=["--resume"])["run"]["command"].endswith("--resume")


def test_going_back_takes_the_newest_files_of_that_runs_line_unless_it_is_named(job):
    job.deploy({"a": ""})
    job.start("1", "echo -n x >>ckpt.pt")
    job.restart("2", from_run="1")
    job.restart("3")
    job.restart("4", from_run="1")
    assert job.saved_by("4")["ckpt.pt"] == "xxx"
    job.restart("5", from_run="1", files_of="1")
    assert job.saved_by("5")["ckpt.pt"] == "xx"
    job.restart("6", from_run="1", afresh=True)
    assert job.saved_by("6")["ckpt.pt"] == "x"


def test_the_newest_save_is_copied_the_rest_linked_and_each_version_kept_once(job):
    job.deploy({"a": ""})
    job.start("1")
    ages = {"step_1.pt": 9000, "best.pt": 6000, "step_2.pt": 3000, "small.json": 9000}
    for name, age in ages.items():
        job.write(job.work, {name: "{}" if name == "small.json" else LARGE})
        os.utime(job.work / name, (10_000 - age, 10_000 - age))

    job.restart("2", from_run="1")

    first = job.state / "runs/000001_1/files"
    assert {name for name in ages if (first / name).samefile(job.work / name)} == {"step_1.pt"}
    job.restart("3")
    assert all((first / name).samefile(job.state / "runs/000002_2/files" / name) for name in ages)
    job.restart("4", from_run="2", keep_gib=0)
    assert all((first / name).samefile(job.work / name) for name in ages)


def test_stage_copies_while_the_old_job_runs(job):
    job.deploy({"a": ""})
    job.start("1", label="base")
    job.write(job.work, {"ckpt.pt": LARGE})
    os.utime(job.work / "ckpt.pt", (1, 1))

    job.deploy({"a": "2"}, files_of="base", pivot="p", command="true")

    (copy,) = (path.stat().st_ino for path in job.state.glob("kept/next/*"))
    job.restart("2", files_of="base")
    assert (job.work / "ckpt.pt").stat().st_ino == copy


def test_stage_finds_that_there_is_no_room_for_the_way_back(disk, jobs):
    job = jobs(disk("tmpfs", "60m"))
    job.deploy({"a": ""})
    job.start("1", "head -c 30M /dev/zero >ckpt.pt")
    why = job.deploy({"a": "2"})["obstacles"]["unkept"]
    assert "takes a copy of 30.0 MiB" in why and "is free" in why and "job_keep_gib" in why


@pytest.mark.slow
def test_where_files_can_be_cloned_all_are_and_none_counts(disk, jobs):
    job = jobs(disk("xfs", "320M"))
    job.deploy({"a": ""})
    job.start("1")
    job.write(job.work, {"1.pt": os.urandom(100 << 20), "2.pt": os.urandom(70 << 20)})
    os.utime(job.work / "1.pt", (1, 1))

    job.restart("2", from_run="1", keep_gib=0.001)

    assert [(job.work / name).stat().st_nlink for name in ("1.pt", "2.pt")] == [1, 1]
    assert (job.work / "1.pt").read_bytes() == (job.state / "runs/000001_1/files/1.pt").read_bytes()


def test_what_the_check_command_builds_comes_with_the_code(job):
    build = "mkdir -p build .venv; echo 1 >build/op.so; touch .venv/pyvenv.cfg"
    job.deploy({"a": ""}, check_command=build)
    job.start("1")
    assert (job.work / "build/op.so").read_text() == "1\n" and (job.work / ".venv/pyvenv.cfg").exists()
    job.deploy({"a": "2"})
    job.restart("2")
    assert (os.listdir(job.work), job.files_of("1")) == (["a"], None)


def test_two_runs_that_download_the_same_get_a_hint(job):
    job.deploy({"a": ""})
    download = "mkdir data; head -c 17M /dev/zero >data/train.bin; head -c 17M /dev/urandom >ckpt.pt"
    job.start("1", download)
    assert len(job.restart("2", download)["notes"]) == 1
    assert "wrote the same data. To write it only once, list it in deploy_shared_paths" in job.restart("3")["notes"][1]


def test_a_pruned_release_is_refused_if_the_archive_lacks_a_file(job):
    job.deploy({"weights.bin": b"\0one"})
    job.start("1", confirm=False)
    job.deploy({"weights.bin": b"\0two"})
    job.restart("2")
    job.deploy({"weights.bin": b"\0three"}, keep=0)
    for check in (True, False):
        with pytest.raises(OpsError, match=r"its archive lacks weights\.bin"):
            job.call("job_check", check, from_run="1", gpus=[])


def test_a_pruned_release_is_built_again(job):
    job.deploy({"weights.bin": b"\0same", ".env": "KEY=1", "pkg/train.py": "v = 1"})
    job.start("1", confirm=False)
    was = job.contents(job.work)
    job.deploy({"pkg/train.py": "v = 2"})
    job.restart("2")
    assert job.deploy({"pkg/train.py": "v = 3"}, keep=0)["pruned"]
    releases = sorted(os.listdir(job.state / "releases"))

    job.call("job_check", True, from_run="1", gpus=[])
    assert sorted(os.listdir(job.state / "releases")) == releases
    job.call("job_check", from_run="1", gpus=[])
    job.restart("3", from_run="1")

    assert job.contents(job.work) == was


@pytest.mark.parametrize("shared", [{}, {"hidden_states": ""}], ids=["own", "shared"])
def test_output_is_set_aside_in_the_working_folder_and_returns(job, shared):
    job.deploy({"a": ""}, shared)
    job.start(
        "1",
        "mkdir -p hidden_states; test -e hidden_states/0.pt || echo $DFLASH_RUN >hidden_states/0.pt",
        resume_args=["x"],
    )
    job.stop()

    result = job.call("job_set_aside", paths=["hidden_states", "nowhere"])

    assert len(result["moved"]) == 1
    assert [hint.partition(",")[0] for hint in result["hints"]] == ["stop_set_aside: nothing was set aside for nowhere"]
    job.start(
        "2", "mkdir -p hidden_states; test ! -e hidden_states/0.pt && echo 2 >hidden_states/0.pt || exit", files_of="1"
    )
    job.stop()
    job.call("job_set_aside", state="returned", since="1")
    job.start("3", from_run="1")
    assert (job.work / "hidden_states/0.pt").read_text() == "1\n"
