"""What a killed job leaves in shared memory goes with no pattern, provided that it was the job's."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import run_module

from plugins.module_utils._process._processes import Process
from plugins.module_utils._shm import _segments, _shared_memory

SYSTEM_V = """
import ctypes
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
def make(key):
    return libc.shmget(key, ctypes.c_size_t(4096), 0o1600)
def attach(number):
    ctypes.memset(libc.shmat(number, None, 0), 1, 1)
"""
KEY = 0x14000000 + os.getpid() * 16


@pytest.fixture
def job(tmp_path, start):
    """Start code as ``job.py``, and stop that with the module."""

    class Job:
        def start(self, code):
            (tmp_path / "job.py").write_text(f"import os, signal\n{code}\nprint('ready', flush=True); signal.pause()")
            self.process = start(sys.executable, "-S", tmp_path / "job.py")
            assert self.process.stdout.readline() == "ready\n"
            return self.process.pid

        def stop(self, **options):
            naming = {"name": "train", "state_dir": str(tmp_path), "programs": [f"{tmp_path}/job.py"]}
            return run_module("job_stop", **naming, gpus=[], grace=0, **options)

    return Job()


@pytest.fixture
def segment():
    """The id of the segment with the key of this number, if it exists."""

    def segment(number):
        found = _segments.parse(Path("/proc/sysvipc/shm").read_bytes())
        return next((each for each in found if found[each].key == KEY + number), None)

    yield segment
    for number in (each for each in map(segment, range(4)) if each is not None):
        subprocess.run(["ipcrm", "-m", str(number)], check=True)


def test_what_sglang_and_vllm_had_open_goes(shm, job):
    shapes = ("sgl_shm_mq_{}", "sglang_loads_{}.shm", "sem.loky-{}", "vllm_offload_{}.mmap", "vllm_offload_{}.kept")
    shapes = ("vllm_offload_{}.mmap.0", "vllm_ec_{}.mmap", "sglang_host_pool_{}.mmap", *shapes)
    *leaks, other = (f"/dev/shm/{shape.format(shm.name)}" for shape in shapes)
    strangers = [Path(f"/dev/shm/{shape.format(shm.name + 'x')}") for shape in shapes]
    for path in strangers:
        path.touch()
    job.start(f"for path in {[*leaks, other]}: os.open(path, os.O_CREAT)")

    result = job.stop()["shm"]

    assert result["removed"] == sorted(leaks) and not any(map(os.path.exists, leaks))
    assert [entry["path"] for entry in result["kept"]] == [other]
    assert all(path.exists() for path in strangers)


def test_what_sglang_had_closed_goes_by_its_pid_owner_and_age(shm, job):
    pid = job.start("")
    own, older, foreign = (Path(f"/dev/shm/sgl_shm_{shm.name}{kind}_{pid}_0a1b2c3d") for kind in "abc")
    stranger = Path(f"/dev/shm/sgl_shm_{shm.name}_{os.getpid()}_0a1b2c3d")
    arguments = Path(f"/dev/shm/multi_tokenizer_args_{pid}")
    for path in (own, older, foreign, stranger, arguments):
        path.touch()
    os.utime(older, (1, 1))
    os.chown(foreign, 65534, 65534)

    assert job.stop()["shm"]["removed"] == [str(arguments), str(own)]
    assert older.exists() and foreign.exists() and stranger.exists()


def test_a_system_v_segment_goes_if_the_job_made_it_and_had_it_alone(job, spawn, segment):
    spawn(f"{SYSTEM_V}make({KEY + 2}); make({KEY + 3})")
    job.start(f"{SYSTEM_V}for key in range({KEY}, {KEY + 3}): attach(make(key))")
    spawn(f"{SYSTEM_V}attach(make({KEY + 1}))")
    own, shared, borrowed, unrelated = map(segment, range(4))

    foretold = job.stop(check=True)["shm"]
    assert segment(0) == own
    result = job.stop()["shm"]

    assert list(map(segment, range(4))) == [None, shared, borrowed, unrelated]
    assert foretold["removed"] == result["removed"] == [f"System V segment {own}"]
    assert result["freed_bytes"] == os.sysconf("SC_PAGE_SIZE")
    first, second = result["kept"]
    assert first["path"] == f"System V segment {borrowed}" and first["reason"].endswith(f"run ipcrm -m {borrowed}")
    assert second == {"path": f"System V segment {shared}", "reason": "another process has it attached"}


def test_a_segment_that_this_user_may_not_remove_is_named_with_the_remedy(job, segment, as_nobody):
    left_by = _shared_memory.mapped_by([Process.find(job.start(f"{SYSTEM_V}attach(make({KEY}))"))])
    job.process.kill()
    job.process.wait()

    (warning,) = as_nobody(lambda: _shared_memory.clean([], left_by=left_by))["warnings"]

    assert f"run ipcrm -m {segment(0)} as root" in warning


def test_a_later_segment_with_the_same_id_stays(job, segment):
    (entry,) = _shared_memory.mapped_by([Process.find(job.start(f"{SYSTEM_V}attach(make({KEY}))"))])
    job.process.kill()
    job.process.wait()
    entry["segment"]["identity"][-1] -= 1

    assert not _shared_memory.clean([], left_by=[entry])["changed"] and segment(0) == entry["inode"]
