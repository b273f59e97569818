"""What pruning removes, and all that it must leave."""

import json
import os
import subprocess
import sys

import pytest

from plugins.module_utils._base import _marker
from plugins.module_utils._state import _journal, _links


def test_the_newest_are_kept(site):
    releases = [site.version(number, keep=2) for number in range(3)]
    site.write("train.py", "last = True\n")
    result = site.stage(keep=2)
    assert result["pruned"] == [releases[1]]
    assert set(os.listdir(site.releases)) == {
        n + end for n in (releases[2], result["release"]) for end in ("", ".json")
    }


def as_of_format_1(site, release):
    """Jobs ran in such a release."""
    path = site.releases / f"{release}.json"
    record = {key: value for key, value in json.loads(path.read_text()).items() if key != "holds_output"}
    path.write_text(json.dumps({**record, "format": 1}))
    return site.releases / release


def kept_of(site, release):
    return site.releases.parent / f"kept/release-{release.name}"


@pytest.mark.parametrize("output", ["model.pt", "pkg/deep/model.pt", "train.py", "__pycache__/notes.txt"])
def test_what_a_job_wrote_in_a_release_outlasts_it(site, output):
    site.write("pkg/module.py")
    release = as_of_format_1(site, site.version(1))
    (release / output).parent.mkdir(exist_ok=True)
    (release / output).write_text("days of work")
    assert {site.version(2, keep=0)} == site.kept()
    assert (kept_of(site, release) / output).read_text() == "days of work"


def test_output_in_place_of_a_shared_link_outlasts_the_release(site):
    release = as_of_format_1(site, site.version(1, shared={"out": ""}))
    (release / "out").unlink()
    (release / "out").mkdir()
    (release / "out/model.pt").write_text("days of work")
    site.version(2, keep=0)
    assert (kept_of(site, release) / "out/model.pt").exists()


def test_bytecode_is_not_output(site):
    as_old = as_of_format_1(site, old := site.version(1))
    subprocess.run([sys.executable, "-I", "-S", "-m", "py_compile", "train.py"], cwd=site.releases / old, check=True)
    assert (site.releases / old / "__pycache__").is_dir()
    assert {site.version(2, keep=0)} == site.kept()
    assert not kept_of(site, as_old).exists()


def test_the_newest_run_and_the_good_ones_before_it_keep_their_releases(site):
    releases = [site.version(number) for number in range(6)]
    for number, good in enumerate([True, True, True, False, True, False]):
        site.record_run(f"run{number}", releases[number], good)
    new = site.version(9, keep=0)
    assert site.kept() == {releases[1], releases[2], releases[4], releases[5], new}


@pytest.mark.parametrize("job", ["train", "serve"])
def test_what_an_unfinished_pivot_of_any_job_would_bring_back_stays(site, job):
    owed, replaced, forgotten = (site.version(number) for number in range(3))
    for name, release in (("owed", owed), ("replaced", replaced), ("forgotten", forgotten), ("last", None)):
        site.record_run(name, release, good=False)
    site.record_run("new", None, good=False, job=job, replaced=[{"job": "train", "id": "replaced"}])
    _journal.update(site.store.sibling(job), owed=[{"job": "train", "id": "owed"}])
    assert {site.version(9, keep=0), owed, replaced} == site.kept()


def test_a_release_that_a_link_leads_to_stays(site):
    old = site.version(1)
    _links.switch(site.store, {str(site.home / "train.py"): "train.py"}, str(site.releases / old))
    site.version(2, keep=0)
    assert (site.home / "train.py").read_text() == "version = 1\n"


@pytest.mark.parametrize("kind", ["a shell in it", "a live run", "a live run with a damaged record"])
def test_a_release_in_use_stays_until_it_is_not(site, kind):
    old = site.version(1)
    record = site.record_run("live", old, good=False)
    site.record_run("later", None, good=False)
    if "damaged" in kind:
        record.write_text("{")
    marker = _marker.Marker("train", "localhost", "live", site.store.state_dir, str(site.home))
    where = {"cwd": site.releases / old} if "shell" in kind else {"env": {_marker.RUN_VARIABLE: marker.encode()}}
    with subprocess.Popen(["/bin/sh", "-c", "echo; read _"], stdin=-1, stdout=-1, **where) as process:
        process.stdout.readline()
        site.version(2, keep=0)
        assert old in site.kept()
    assert {site.version(3, keep=0)} == site.kept()
