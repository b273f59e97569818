"""What changed between runs, from real releases that are really pruned."""

import base64
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from plugins.module_utils._base._redaction import seal
from plugins.module_utils._run import _job_diff
from plugins.module_utils._state import _texts
from plugins.plugin_utils._shipping import _comparison, _source

PARAMS = {"name": "train", "host": "localhost", "state_dir": "~/dflash-ops", "find": [], "runs": []}
OLD_TOKEN, NEW_TOKEN = "hf_0123456789abc", "hf_zyxwvutsrqponm"


def lap(site, run_id, **spec):
    """A run that never became good, so that nothing keeps its release from being pruned."""
    path = site.record_run(run_id, site.stage(keep=1)["release"], good=False)
    record = json.loads(path.read_text())
    path.write_text(json.dumps({**record, "spec": {**record["spec"], **spec}}))
    return record["spec"]["release"]


def ask(**options):
    unset = dict.fromkeys(["since", "offer", "env", "describe", "elsewhere"])
    return _job_diff.answer({**PARAMS, **unset, **options}, False)


def change(before, after):
    return ask(since=before, runs=[after])["change"]


def files(found):
    return {file["path"]: file for file in found["code"]["files"]}


def move_on(site, laps=3):
    for number in range(laps):
        site.write("later.txt", f"{number}\n")
        lap(site, f"later{number}")


def test_any_two_runs_give_a_patch_that_applies_long_after_their_releases_are_pruned(site, tmp_path):
    lines = [f"line {number}\n" for number in range(40)]
    versions = [
        {"a.txt": "".join(lines), "lib/b c.txt": "b\n"},
        {"a.txt": "".join([*lines[:5], "new\n", *lines[7:], "no end"]), "lib/b c.txt": "b\n", "é.txt": "x\r\n\fy\n"},
        {"a.txt": "".join(lines), "lib/b c.txt": "\tB\n"},
        {"a.txt": "".join(lines[1:])},
        {"a.txt": "".join(lines), "lib/b c.txt": "b\n"},
    ]
    releases = []
    for number, version in enumerate(versions):
        shutil.rmtree(site.src)
        for name, text in version.items():
            site.write(name, text)
        releases.append(lap(site, f"r{number}"))
        shutil.copytree(site.src, tmp_path / f"r{number}")
    move_on(site)
    assert not site.kept() & set(releases)

    assert change("r0", "r4")["code"] is None
    for before, after in [(0, 1), (1, 2), (0, 3), (1, 3), (3, 4), (1, 4)]:
        work = shutil.copytree(tmp_path / f"r{before}", tmp_path / f"work{before}{after}")
        patch = "".join(file["patch"] for file in files(change(f"r{before}", f"r{after}")).values())
        subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch.encode(), cwd=work, check=True)
        assert site.listing(work) == site.listing(tmp_path / f"r{after}")
    assert {run: each["since"] for run, each in ask(runs=["r0", "r1", "r3"])["changes"].items()} == {
        "r1": "r0",
        "r3": "r2",
    }


def test_an_edit_costs_the_archive_one_text_however_many_files_stay(site):
    for number in range(300):
        site.write(f"lib/{number}.txt", f"library {number}\n")
    move_on(site, 3)
    objects = Path(site.store.path("archive/objects"))
    before = set(objects.iterdir())
    site.write("later.txt", "once more\n")
    lap(site, "last")
    assert len(set(objects.iterdir()) - before) == 2  # The text, and the part of the tree that names it.
    assert {path.stat().st_mode & 0o077 for path in (objects.parent, *before)} == {0}


@pytest.mark.parametrize("pruned", [False, True])
def test_what_is_only_named(site, pruned):
    def write(mark):
        site.write("weights.bin", b"\0" + mark.encode())
        site.write("data.txt", mark * (_texts.LARGEST + 1))
        site.write("long.txt", f"{mark}\n" * 50_000)
        site.write(".env", f"KEY=unknown-secret-{mark}\n")
        site.write("latin.txt", b"caf\xe9 " + mark.encode() + b"\n")
        site.write("run.sh", "true\n", 0o644 if mark == "a" else 0o755)
        site.write(f"moved-{mark}.txt", "the same\n")
        (site.src / "link").symlink_to(f"moved-{mark}.txt")

    for mark in "ab":
        shutil.rmtree(site.src)
        write(mark)
        lap(site, mark)
    if pruned:
        shutil.rmtree(site.src)
        move_on(site)

    found = files(change("a", "b"))

    latin = found.pop("latin.txt")
    assert "-caf? a\n+caf? b\n" in latin["patch"] and "will not apply" in latin["note"]
    assert {path: file["note"] + file["patch"] for path, file in found.items()} == {
        ".env": "may hold secrets",
        "data.txt": "large",
        "link": "a link to moved-a.txt, now a link to moved-b.txt",
        "long.txt": "the patch is too long",
        "moved-b.txt": "from moved-a.txt",
        "run.sh": "mode 644, now 755",
        "weights.bin": "binary",
    }
    assert not Path(site.store.path("archive/objects", _texts.hash_of(b"KEY=unknown-secret-a\n"))).exists()


def test_no_value_of_either_runs_environment_is_shown(site):
    key = "\n".join(f"Zm9vYmFy{number}QmF6cXV4MTIzNDU2" for number in range(9))
    for run, token, more in (("a", OLD_TOKEN, {"GONE": "1"}), ("b", NEW_TOKEN, {"NEW": "0.125"})):
        encoded = base64.b64encode(token.encode()).decode()
        site.write("conf.txt", f"{key}\nrun = {run}\ntoken = {token}\nb64 = {encoded}\n")
        lap(site, run, env={"HF_TOKEN": token, "SSH_KEY": key, **more}, args=["--token", token, f"--{run}"])
    site.write("conf.txt", "")
    move_on(site)

    found = change("a", "b")

    assert [word for word in ("hf_", "aGZf", "Zm9v", "0.125") if word in json.dumps(found)] == []
    assert " <SSH_KEY>\n-run = a\n-token = <HF_TOKEN>\n" in files(found)["conf.txt"]["patch"]
    assert found["settings"] == [
        {"name": "arguments", "before": "--token <HF_TOKEN> --a", "after": "--token <HF_TOKEN> --b"}
    ]
    assert [tuple(each.values()) for each in found["environment"]] == [
        ("GONE", "removed"),
        ("HF_TOKEN", "changed"),
        ("NEW", "added"),
    ]


def test_code_that_is_gone_or_was_changed_on_the_host_is_never_guessed(site):
    releases = []
    for run in "abc":
        site.write("conf.txt", f"{run}\n")
        releases.append(lap(site, run, args=[run]))
    (site.releases / releases[2] / "conf.txt").write_text("edited on the host\n")
    assert files(change("b", "c"))["conf.txt"]["note"] == "its content was not kept"

    shutil.rmtree(site.store.path("archive"))  # As if 1.0.0 had pruned it.
    found = change("a", "b")
    assert found["code"]["unknown"] == f"release {releases[0]} was removed without a copy being kept"
    assert found["settings"] == [{"name": "arguments", "before": "a", "after": "b"}]


def test_starting_a_run_again_is_no_change(site):
    site.write("conf.txt")
    path = site.record_run("again", lap(site, "first"))
    path.write_text(json.dumps({**json.loads(path.read_text()), "resumed": True, "resume_args": ["--resume"]}))
    assert change("first", "again") == {"since": "first", "settings": [], "environment": [], "code": None}


def test_an_archive_that_cannot_be_written_does_not_keep_a_release_from_being_pruned(site):
    move_on(site, 2)
    Path(site.store.path("archive")).write_text("in the way")
    site.write("later.txt", "more\n")
    result = site.stage(keep=1)
    assert (len(result["pruned"]), "going on without it" in result["hints"][0]) == (1, True)


def test_a_pruned_run_against_the_source(site):
    site.write("conf.txt", f"token = {OLD_TOKEN}\n")
    site.write("gone.txt", "x\n")
    lap(site, "a", env={"HF_TOKEN": OLD_TOKEN})
    (site.src / "gone.txt").unlink()
    move_on(site)
    site.write("conf.txt", f"token = {NEW_TOKEN}\n")
    source, before = _source.scan(str(site.src), [], {}, 10, 100), site.listing(site.home)
    offer = {"options": {"command": "true", "args": ["-v"], "gpus": []}, "links": {}, "digests": source.digests}

    parcel = _comparison.parcel(source, ask(since="a", offer=json.dumps(offer))["needs"])
    found = ask(since="a", offer=json.dumps({**offer, "parcel": parcel}), env=seal({"HF_TOKEN": NEW_TOKEN}))["change"]

    assert [file["change"] for file in found["code"]["files"]] == ["changed", "removed", "added"]
    assert files(found)["conf.txt"]["patch"].endswith("-token = <HF_TOKEN>\n+token = <HF_TOKEN>\n")
    assert found["settings"] == [{"name": "arguments", "before": "", "after": "-v"}]
    assert site.listing(site.home) == before
