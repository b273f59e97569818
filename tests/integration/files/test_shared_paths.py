"""What a start will see outside the working folder is kept first, and shared paths are put back."""

import os
import subprocess

import pytest

ROTATE = "mkdir -p ck/checkpoint-$1; echo $DFLASH_RUN >ck/checkpoint-$1/model.pt; rm -rf ck/checkpoint-$2"


@pytest.fixture
def data(job):
    job.deploy({"a": ""}, {"ck": str(job.root / "data/ck")})
    return job.root / "data/ck"


def once(command):
    return f"test $DFLASH_RESUMED || {{ {command}; }}"


def states(data):
    return sorted(path for path in data.parent.glob(f".{data.name}.dflash-kept-*/*-before-*") if path.is_dir())


def test_a_rotated_save_comes_back_and_the_later_one_moves_aside(job, data):
    job.start("1", once(f"set -- 500 0; {ROTATE}"))
    job.restart("2", f"set -- 900 500; {ROTATE}")

    (note,) = job.restart("3", from_run="1")["notes"][:1]

    assert (os.listdir(data), job.contents(data)) == (["checkpoint-500"], {"checkpoint-500/model.pt": "1\n"})
    assert note.endswith(f"What other runs wrote (checkpoint-900) is now in {states(data)[-1]}")
    assert job.contents(states(data)[-1]) == {"checkpoint-900/model.pt": "2\n"}


def test_a_resume_does_not_find_an_earlier_runs_higher_checkpoint(job, data):
    job.start("1", once(f"set -- 500 0; {ROTATE}; echo weights >ck/base.pt"))
    job.restart("2", once(f"set -- 10 0; {ROTATE}"))

    job.restart("3", from_run="2")
    assert sorted(os.listdir(data)) == ["base.pt", "checkpoint-10"]
    job.restart("4", from_run="1")
    assert job.contents(data) == {"base.pt": "weights\n", "checkpoint-500/model.pt": "1\n"}


def test_only_the_folders_where_it_saved_are_put_back(job, data):
    save = once("mkdir -p ck/$DFLASH_LABEL; echo $DFLASH_RUN | tee ck/lr3/ckpt.pt >ck/$DFLASH_LABEL/ckpt.pt")
    job.start("1", save, label="lr3")
    job.restart("2", save, label="lr4")
    job.restart("3", from_run="1")
    assert job.contents(data) == {"lr3/ckpt.pt": "1\n", "lr4/ckpt.pt": "2\n"}


def test_a_run_that_saved_nothing_does_not_resume_from_anothers_checkpoint(job, data):
    job.start("1", resume_args=["--resume"])
    job.restart("2", "echo 2 | tee ck/ckpt.pt >ck/data.csv")
    job.restart("3", from_run="1")
    assert os.listdir(data) == ["data.csv"]


def test_another_users_file_and_an_open_one_stay(job, data):
    job.start("1", once("echo 1 >ck/ckpt.pt"))
    job.restart("2", "echo 2 | tee ck/ckpt.pt ck/open >ck/theirs")
    os.chown(data / "theirs", 1234, 1234)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=(data / "open").open("a")):
        result = job.restart("3", from_run="1")
    assert job.contents(data) == {"ckpt.pt": "1\n", "open": "2\n", "theirs": "2\n"}
    assert result["hints"][0].startswith("open, theirs in")


def test_nothing_is_put_back_under_another_live_run(job, jobs, data):
    other = jobs(name="other")
    other.deploy({}, {"ck": str(data)})
    job.start("1", once("echo 1 >ck/ckpt.pt"))
    job.restart("2")
    other.start("9", "echo 9 >ck/ckpt.pt")

    assert "is in use by another run" in job.restart("3", from_run="1")["hints"][0]
    assert job.contents(data) == {"ckpt.pt": "9\n"}


def test_hosts_keep_a_shared_path_once_and_an_unchanged_one_not_again(job, jobs, data):
    peer = jobs(host="peer")
    peer.deploy({}, {"ck": str(data)})
    job.write(data, {"ckpt.pt": "x" * (2 << 20)})
    for run, command in (("1", "true"), ("2", "echo >ck/log"), ("3", "true")):
        job.stop(), peer.stop()
        job.start(run, command), peer.start(run)
    assert [path.name for path in states(data)] == ["0001-before-1", "0002-before-3"]
    assert len({path.stat().st_ino for path in data.parent.rglob("ckpt.pt")}) == 2


def test_a_mount_point_is_kept_inside_itself_and_a_single_file_too(disk, job):
    volume = disk("tmpfs", "50m")
    job.write(job.root, {"data/best.pt": "old"})
    job.deploy({"a": ""}, {"ck": str(volume), "best.pt": str(job.root / "data/best.pt")})
    job.start("1", once("echo -n 1 | tee best.pt >ck/ckpt.pt"))
    job.restart("2", "echo -n 2 | tee best.pt >ck/ckpt.pt")
    job.restart("3", from_run="1")
    assert sorted(path.read_text() for path in volume.rglob("ckpt.pt")) == ["1", "1", "2"]
    assert (volume / "ckpt.pt").read_text() == (job.root / "data/best.pt").read_text() == "1"


def test_a_folder_that_only_a_wrapper_names_is_kept_but_never_changed(job):
    out, unread, home = job.root / "data/out", job.root / "data/set", job.root / "home"
    job.write(job.root, {"data/out/.keep": "", "data/set/train.bin": "data"})
    os.utime(unread / "train.bin", (1, 1))
    job.deploy({"run.sh": f"exec bash train.sh --out={out} {unread} {home}"})
    job.deploy({"train.sh": f"echo $DFLASH_RUN | tee ~/ckpt.pt >{out}/ckpt.pt; echo ready; sleep 600; true"})
    job.start("1", "exec bash run.sh")
    job.restart("2", "exec bash run.sh")
    job.restart("3", from_run="1")

    assert [(path / "ckpt.pt").read_text() for path in (*states(out), out)] == ["1\n", "2\n", "3\n"]
    assert not states(unread) and not states(home)
