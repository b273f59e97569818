"""deploy_gitignore, with real git."""

import os
import subprocess

import pytest

from plugins.module_utils._base._errors import OpsError
from plugins.plugin_utils._shipping import _source

RULES = ".env\n/data/\n*.log\n!keep.log\n__pycache__/\n"
KEPT = {".gitignore", "train.py", "keep.log", "new/a.py", "new/data/a.py", "deep/.gitignore", "a.tmp"}
IGNORED = {".env", "data/a/b.bin", "new/é \n.log", os.fsdecode(b"caf\xe9.log"), "deep/a.tmp"}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def git(folder, *arguments):
    settings = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", *settings, *arguments], cwd=folder, check=True, capture_output=True)


def scan(folder, gitignore, exclude=()):
    return _source.scan(str(folder), exclude, {}, 1, 1000, gitignore)


def shipped(folder, gitignore=True):
    return {path for path, entry in scan(folder, gitignore).tree.items() if entry[0] == "f"}


@pytest.fixture
def src(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    src = tmp_path / "top/code/src"
    write(src, {**dict.fromkeys(KEPT | IGNORED, ""), ".gitignore": RULES, "deep/.gitignore": "*.tmp\n"})
    return src


@pytest.mark.parametrize("repository", [None, ".", "../.."], ids=["no repository", "top", "subfolder"])
def test_it_leaves_out_what_git_ignores_and_else_names_it(src, repository):
    if repository:
        git(src / repository, "init")
        git(src, "add", "train.py")
    write(src, {"__pycache__/a.pyc": ""})
    assert shipped(src) == KEPT
    assert not scan(src, True).ignored
    assert shipped(src, False) == KEPT | IGNORED
    assert set(scan(src, False).ignored) == IGNORED - {"data/a/b.bin"} | {"data/"}
    assert scan(src, False, ["*.log", "*.bin"]).ignored == [".env", "deep/a.tmp"]


def test_rules_from_above_apply_and_a_tracked_file_is_never_ignored(src):
    top = src.parents[1]
    git(top, "init")
    write(top, {".gitignore": "/code/src/new/a.py\n", ".git/info/exclude": "a.tmp\n", "code/src/data/tracked": ""})
    git(src, "add", "--force", ".env", "data/tracked")
    assert shipped(src) == KEPT - {"new/a.py", "a.tmp"} | {".env", "data/tracked"}


@pytest.mark.parametrize("rule", ["*", "code/", "src"])
def test_a_source_that_a_repository_ignores_whole_goes_by_its_own_rules(src, rule):
    git(src.parents[1], "init")
    write(src.parents[1], {".gitignore": rule})
    assert shipped(src) == KEPT


def test_a_submodule_has_its_own_rules(src, tmp_path):
    write(tmp_path / "lib", {".gitignore": "*.o\n", "tracked.log": ""})
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(tmp_path / "lib", *arguments)
    git(src, "init")
    git(src, "submodule", "add", str(tmp_path / "lib"), "lib")
    write(src, {"lib/a.o": "", "lib/new.log": ""})
    assert shipped(src) == KEPT | {".gitmodules", "lib/.gitignore", "lib/tracked.log", "lib/new.log"}


def test_ignored_data_does_not_count_against_the_limits(src):
    os.truncate(src / "data/a/b.bin", 1 << 40)
    assert shipped(src) == KEPT
    with pytest.raises(OpsError, match="deploy_exclude or deploy_gitignore"):
        scan(src, False)


def test_without_git_only_the_option_fails(src, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    assert shipped(src, False) == KEPT | IGNORED
    with pytest.raises(OpsError, match="deploy_gitignore: cannot run git"):
        scan(src, True)


@pytest.mark.parametrize(
    "glob", ["a[^0-9]", "a[!0-9]", r"a\*", r"\!a", "a[[:digit:]x]", r"a[\]-]", "a[]1]", "a?", "a[z-a]"]
)
def test_deploy_exclude_agrees_with_git(tmp_path, glob):
    write(tmp_path, {**dict.fromkeys(["a1", "ax", "az", "a*", "a^", "a]", "a-", "!a", "b"], ""), ".gitignore": glob})
    assert set(scan(tmp_path, False, [glob]).tree) == shipped(tmp_path)
