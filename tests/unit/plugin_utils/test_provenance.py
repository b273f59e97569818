"""The commit that history shows for a source, from real repositories and from what AWX tells a job."""

import subprocess

import pytest

from plugins.plugin_utils._shipping import _provenance

PROJECT, OTHER = "a" * 40, "b" * 40
JOB = {"awx_project_revision": PROJECT, "awx_project_scm_branch": "main"}


def git(folder, *arguments):
    command = ["git", "-c", "user.name=lab", "-c", "user.email=lab@example", *arguments]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"# {name}\n")
    return folder


def commit_all(folder):
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "All")
    return git(folder, "rev-parse", "HEAD")


def origin(path, **variables):
    return _provenance.of(str(path), variables.get)


@pytest.fixture
def checkout(tmp_path):
    folder = write(tmp_path / "checkout", "code/train.py", "notes.md", "fetched/.gitkeep")
    (folder / ".gitignore").write_text("/ignored\n/fetched/*.py\n")
    commit_all(folder)
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A job's copy of the project."""
    monkeypatch.chdir(write(tmp_path / "project", "code/train.py"))
    return tmp_path / "project"


@pytest.mark.parametrize("source", ["", "code", "code/train.py"])
def test_a_committed_source_is_at_the_head_and_dirty_once_it_differs(checkout, source):
    head = git(checkout, "rev-parse", "HEAD")
    assert origin(checkout / source) == {"commit": head, "dirty": False}
    (checkout / "code/train.py").write_text("edited")
    assert origin(checkout / source) == {"commit": head, "dirty": True}


def test_only_changes_in_the_source_make_it_dirty_whatever_git_is_set_to_show(checkout):
    git(checkout, "config", "status.showUntrackedFiles", "no")
    write(checkout, "new.md")
    assert origin(checkout / "code")["dirty"] is False
    write(checkout, "code/new.py")
    assert origin(checkout / "code")["dirty"] is True


@pytest.mark.parametrize("source", ["ignored", "ignored/train.py", "untracked", "code/new.py", "added", "fetched"])
def test_a_source_that_merely_lies_in_a_repository_has_no_commit(checkout, source):
    write(checkout, "ignored/train.py", "untracked/train.py", "code/new.py", "added/train.py", "fetched/train.py")
    git(checkout, "add", "added")
    assert origin(checkout / source) == {}


def test_a_link_has_the_commit_of_what_it_leads_to(checkout, tmp_path):
    (checkout / "link.py").symlink_to(write(tmp_path, "loose.py") / "loose.py")
    head = commit_all(checkout)
    (tmp_path / "link.py").symlink_to(checkout / "code/train.py")
    assert origin(checkout / "link.py") == {}
    assert origin(tmp_path / "link.py")["commit"] == head


def test_the_repository_of_a_git_hook_is_not_the_sources(checkout, project, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(checkout / ".git"))
    assert origin(project) == {}


def test_there_is_no_commit_before_the_first_or_without_git(checkout, project, monkeypatch):
    git(project, "init", "--quiet")
    assert origin(project) == {}
    monkeypatch.setenv("PATH", "")
    assert origin(checkout) == {}


@pytest.mark.parametrize(
    "told, commit",
    [
        (JOB, PROJECT),
        ({**JOB, "awx_job_scm_branch": "main"}, PROJECT),
        ({**JOB, "awx_job_scm_branch": "experiment"}, None),
        ({**JOB, "awx_job_scm_branch": OTHER}, OTHER),
        ({**JOB, "awx_job_scm_branch": OTHER[:8]}, None),
        ({**JOB, "awx_project_scm_branch": "", "awx_job_scm_branch": "main"}, None),
        ({"awx_project_revision": ""}, None),  # A manual project.
        ({"awx_project_revision": "1207"}, None),  # Subversion.
        ({}, None),
    ],
)
def test_a_source_in_a_jobs_project_is_at_the_commit_that_the_job_runs(project, told, commit):
    assert origin(project / "code", **told) == ({"commit": commit, "dirty": False} if commit else {})


def test_the_projects_revision_is_not_given_to_a_source_from_elsewhere(project, checkout, tmp_path):
    outside = write(tmp_path / "project-data", "train.py")
    (project / "link").symlink_to(outside)
    cloned = write(project / "cloned", "train.py")
    head = commit_all(cloned)

    assert origin(outside, **JOB) == origin(project / "link", **JOB) == {}
    assert origin(checkout, **JOB)["commit"] == git(checkout, "rev-parse", "HEAD")
    assert origin(cloned, **JOB)["commit"] == head


def test_a_jobs_project_inside_another_repository_does_not_take_its_commit(checkout, monkeypatch):
    project = write(checkout / "ignored/project", "train.py")
    monkeypatch.chdir(project)
    assert origin(project, **JOB)["commit"] == PROJECT
    assert origin(project, **JOB, awx_job_scm_branch="experiment") == {}
