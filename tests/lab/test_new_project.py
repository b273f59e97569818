"""What `dfops init` writes is safe on other people's code, and beside other people's jobs."""

import json
import re

import pytest
from support import ROOT, wait_for

from lab.probes import LIVE_SHIM
from lab.project import Project

slow = pytest.mark.slow
STEPS = """
for step in range(1, 99999):
    print(f"step={step} loss=1.5")
    time.sleep(0.05)
"""
TRAINER = f"import os, sys, time\nimport hold\nhold.hold(1000)\nprint(sys.argv[1:])\n{STEPS}"
HOLD = (ROOT / "examples/simulated_gpus/hold.py").read_text()
DEAD_SHIM = "#!/bin/sh\necho 'pyenv: python3.13: command not found' >&2; exit 127\n"


def project_of(lab, code=TRAINER, *hosts, files=(), **options):
    return Project(lab, {"train.py": code, "hold.py": HOLD, **dict(files)}, *hosts, **options)


def holder(host, name, mib, gpu=0, user=None):
    host.write(f"/tmp/{name}", HOLD)
    pid = host.spawn(f"CUDA_VISIBLE_DEVICES={gpu} exec python3 /tmp/{name} {mib}", user)
    wait_for(lambda: f"{pid}\n" in host.run("nvidia-smi --query-compute-apps=pid --format=csv").stdout)
    return pid


def test_two_projects_share_an_account_and_a_third_of_the_same_name_is_refused(lab):
    host = lab.add_host("t1", user="trainer", gpus=4)
    first = project_of(lab, TRAINER, host, folder="ann/lm", job_gpus=2)
    second = project_of(lab, TRAINER, host, folder="bob/vision", job_gpus=3)
    namesake = project_of(lab, TRAINER, host, folder="bob/lm", job_gpus=1)
    first.env["LOGNAME"] = "ann"
    first.run("pivot")
    second.run("pivot")
    running = host.pids("train.py")

    assert re.search(r"another project: run \S+, started by ann", namesake.run("pivot", code=2))
    assert "started by ann" in namesake.run("stop", code=1)

    assert len(running) == 2 and host.pids("train.py") == running
    assert not list(host.path("dflash-ops").glob("*/*/runs/*/stopped_by"))
    notebook = holder(host, "kernel.py", 3000, user="colleague")
    status = namesake.run("status", "--all")
    assert "this run is another project's, started by ann" in status
    assert re.search(r"lm-train +trainer \(ann\) +2 +[\d. a-z]+ +\d+\n", status)
    assert re.search(r"vision-train +trainer.* 3 ", status)
    assert f"GPU 0, 3000 MiB: pid {notebook} (colleague" in status


@slow
def test_status_lists_another_users_job(lab):
    project = project_of(lab, job_gpus=1)
    project.run("pivot")

    (seen,) = project.summary("status", "--all", "-e", "ansible_user=colleague")["hosts"].values()

    assert [(job["job"], job["user"], job["gpus"]) for job in seen["all_jobs"]] == [("project-train", "trainer", "1")]
    assert seen["other_holders"] == []


@slow
def test_a_script_of_the_same_name_is_stopped_only_on_request_and_on_the_jobs_gpus(lab):
    project = project_of(lab, job_gpus=0)
    host = project.host
    elsewhere, in_the_way = holder(host, "a/train.py", 9000, gpu=1), holder(host, "b/train.py", 9000)

    refusal = project.run("pivot", code=2)
    assert f"pid {in_the_way}" in refusal and "add -e stop_programs=/tmp/b/train.py" in refusal

    project.run("pivot", "-e", "stop_programs=train.py")
    assert host.pids("/train.py") == [elsewhere]


@slow
def test_in_a_container_too_a_match_on_other_gpus_is_spared(lab):
    container = lab.add_node("pve").add_container(200, gpus="node")
    elsewhere = holder(container, "a/train.py", 9000, gpu=1)
    holder(container, "b/train.py", 9000)
    inventory = lab.inventory({"lab": [container]}, {"job_name": "train", "job_gpus": 0, "stop_programs": "train.py"})

    play = lab.play("stop", inventory)

    assert play.rc == 0 and container.pids("/train.py") == [elsewhere], play


@slow
def test_the_shipped_code_runs_beside_an_editable_install(lab):
    files = {"pyproject.toml": "", "src/lm/__init__.py": "", "src/lm/train.py": f"import time\nprint('new')\n{STEPS}"}
    project = project_of(lab, files=files, init=["--", "python3", "-m", "lm.train"], job_python="~/venv/bin/python")
    project.host.write("old/src/lm/__init__.py", "")
    project.host.write("old/src/lm/train.py", "print('old')")
    project.host.run("python3 -m venv --without-pip venv; cd venv/lib/*/site-packages; echo ~/old/src > lm.pth")
    assert project.host.run("venv/bin/python -m lm.train").stdout == "old\n"

    assert "Pivot of project-train: done" in project.run("pivot")

    assert project.log().startswith("new\n")


BUSY = "import time\nprint('lr = 0.001')\nend = time.time() + 20\nwhile time.time() < end: pass\nraise ImportError('x')"
SLOW_EXIT = "import atexit, time\natexit.register(time.sleep, 4)\ndict(loss=1 / 0)\n"
AT_ONCE = "import time\nprint('step=1 loss=1.5')\ntime.sleep(0.007)\nraise RuntimeError('x')\n"


@slow
@pytest.mark.parametrize(
    ("code", "words"),
    [(BUSY, []), (SLOW_EXIT, ["-e", "launch_ready_log=loss="]), (AT_ONCE, [])],
    ids=["a long import", "a source line", "just after the first step"],
)
def test_a_start_that_fails_is_rolled_back(lab, code, words):
    project = project_of(lab)
    project.run("pivot")
    (project.folder / "train.py").write_text(code)

    assert "FAILED in Launch. Rolled back" in project.run("pivot", *words, code=3)


@slow
def test_a_rank_that_logs_nothing_is_ready_with_its_peer(lab):
    code = f"import os, time\nwhile os.environ['DFLASH_RANK'] != '0': pass\n{STEPS}"
    command = ["--", "WORLD_SIZE=2", "LOCAL_WORLD_SIZE=1", "python3", "train.py"]
    project = project_of(lab, code, *lab.add_hosts(["t1", "t2"]), init=command)

    assert "all that is known" not in project.run("pivot")


@slow
def test_arguments_add_up_and_secrets_among_them_are_hidden(lab):
    project = project_of(lab, init=["train.py", "--", "--model", "x"], files={"run.sh": "WANDB_API_KEY=old0123abc\n"})
    project.run("pivot")
    (project.folder / "run.sh").write_text("WANDB_API_KEY=new0123abc\n")

    said = project.run("pivot", "--env", "A={{ b }}", "--", "--max_tokens", "512", "--api-key", "sk-0123abc")

    assert project.log().startswith("['--model', 'x', '--max_tokens', '512', '--api-key', 'sk-0123abc']")
    assert "new command: python3 train.py --model x --max_tokens 512 --api-key <hidden>\n" in said
    assert "\0A={{ b }}\0" in project.host.read(f"/proc/{project.host.pids('train.py')[0]}/environ")
    diff = project.run("diff")
    project.run("history", "--html", "page.html")
    assert "+WANDB_API_KEY=<hidden>" in diff and "--max_tokens 512" in diff
    assert "0123abc" not in said + diff + (project.folder / "page.html").read_text()


@slow
def test_what_git_ignores_is_named_by_the_first_deploy_and_by_a_crash(lab):
    project = project_of(lab, files={".gitignore": "*.bin\n", "data/train.bin": "", "data/val.bin": ""})
    assert "not shipped, as git ignores it: data/train.bin, data/val.bin" in project.run("pivot")
    (project.folder / "train.py").write_text("open('data/train.bin')\n")

    said = project.run("pivot", code=3)

    assert "the crash names data/train.bin, which was not shipped" in said and "val.bin" not in said


@slow
def test_a_large_stranger_on_the_gpu_costs_no_run_and_a_small_one_is_let_through(lab):
    project = project_of(lab)
    host = project.host
    holder(host, "gnome-remote-desktop-daemon", 176, user="colleague")
    project.run("pivot")
    running = host.pids("train.py")

    display = host.write("/run/simulated-gpus/faults/display", "900")
    assert "set stop_gpu_max_used_mib above 1076" in project.run("pivot", "-l", "new", code=2)
    display.unlink()
    kernel = holder(host, "ipykernel_launcher.py", 3000)
    assert f"pid {kernel} (trainer) holds 3000 MiB" in project.run("pivot", "-l", "new", "--check", code=2)
    assert "Nothing was stopped" in project.run("pivot", "-l", "new", code=2)

    assert host.pids("train.py") == running


@slow
def test_a_restart_loop_at_a_prompt_fails_the_stop(lab):
    project = project_of(lab)
    host = project.host
    host.write("train.py", "import time\ntime.sleep(600)\n")
    host.write("typed", "while true; do python3 train.py; sleep 10; done\n")
    shell = host.spawn("exec bash --norc -i < typed")
    wait_for(lambda: host.pids("train.py"))

    said = project.run("pivot", "-e", "stop_programs=train.py", code=1)

    assert f"by pid {shell} (bash --norc -i). End the loop" in said and len(host.pids("train.py")) == 1


@slow
def test_conda_run_is_refused_where_it_would_hold_the_ready_line_back(lab):
    project = project_of(lab, init=["--", "conda", "run", "-n", "lm", "python", "train.py"])
    assert "--no-capture-output" in project.run("pivot", "-e", "launch_ready_log=step", code=2)


def erase_home(host):
    layers = "/tmp/layers"
    host.run(f"umount -l {host.home}; rm -rf {layers}; mkdir -p {layers}/{{lower,upper,work}}", "root")
    options = f"lowerdir={layers}/lower,upperdir={layers}/upper,workdir={layers}/work"
    host.run(f"mount -t overlay -o {options} overlay {host.home} && chown {host.user} {host.home}", "root")


@slow
def test_on_a_rented_pod_runs_outlast_the_home_folder_and_get_the_logins_environment(lab):
    project = project_of(lab, f"import os, sys, time\nprint(os.environ['HF_HOME'], sys.prefix)\n{STEPS}")
    host = project.host
    erase_home(host)
    host.run("mount --mkdir -t tmpfs volume /workspace", "root")
    host.run("python3 -m venv --without-pip /workspace/venv")
    rc = '[ -z "$PS1" ] && return\necho Welcome\nexport HF_HOME=/workspace/hf\n. /workspace/venv/bin/activate\n'
    host.run(f"echo '. ~/.bashrc' > .profile; cat > .bashrc <<'END'\n{rc}END")
    project.set(job_login_env=True)

    assert "WARNING" not in project.run("pivot", "-l", "first")

    assert host.run("head -1 /workspace/dflash-ops/*/*/current.log").stdout == "/workspace/hf /workspace/venv\n"
    project.run("stop")
    erase_home(host)
    assert "first" in project.run("history")
    host.run("mkdir -p dflash-ops/project-train")
    assert "a rented pod loses when it stops" in project.run("deploy")


@pytest.mark.parametrize("shim", [LIVE_SHIM, pytest.param(DEAD_SHIM, marks=slow)], ids=["live", "dead"])
def test_a_shim_of_pyenv_does_not_choose_the_jobs_python(lab, shim):
    project = project_of(lab, f"import os, time\nprint(os.environ['PATH'])\n{STEPS}")
    project.host.write("/usr/local/bin/python3.13", shim, 0o755, "root")

    project.run("pivot")

    path = project.log().splitlines()[0]
    assert "/usr/bin" in path and "pyenv" not in path


@slow
def test_a_host_that_cannot_be_used_gets_its_remedy(lab):
    project = project_of(lab)
    host, working = project.host, project.env["ANSIBLE_SSH_COMMON_ARGS"]
    project.env["ANSIBLE_SSH_COMMON_ARGS"] = f"-o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=ask {working}"
    assert "Log in once with ssh" in project.run("pivot", code=2)

    project.env["ANSIBLE_SSH_COMMON_ARGS"] = working
    host.write("/usr/local/bin/python3.13", DEAD_SHIM, 0o755, "root")
    host.run("cp -L /usr/bin/python3 /tmp/python3 && rm /usr/bin/python3* && mv /tmp/python3 /usr/bin", "root")
    assert "set ansible_python_interpreter" in project.run("pivot", code=2)

    with host.path("/etc/ssh/sshd_config").open("a") as config:
        config.write('ForceCommand echo "Error: Your SSH client doesn\'t support PTY"\n')
    host.restart()
    assert "direct TCP port" in project.run("pivot", code=2)


@slow
def test_a_jetsons_uuid_wsls_nvidia_smi_and_the_c_locale(lab):
    project = project_of(lab, init=["train.py", "--", "é"])
    host = project.host
    host.run("mkdir -p /usr/lib/wsl/lib; mv /usr/bin/nvidia-smi /usr/lib/wsl/lib", "root")
    host.run("sed -i s/GPU-// /run/simulated-gpus/gpus", "root")
    project.set(job_gpus=host.read("/run/simulated-gpus/gpus").split()[0])
    project.env["LC_ALL"] = "C"

    project.run("pivot")

    assert project.log().startswith("['é']")
    (seen,) = project.summary("status", "--all")["hosts"].values()
    assert [job["gpus"] for job in seen["all_jobs"]] == ["0"]


@slow
def test_gits_global_rules_and_its_globs_hold_without_a_repository(lab):
    project = project_of(lab, files=dict.fromkeys([".env", "run1", "runs", "a*", "ab"], "x"))
    (lab.home / ".config/git").mkdir(parents=True)
    (lab.home / ".config/git/ignore").write_text(".env\n")

    project.run("deploy", "-e", json.dumps({"deploy_exclude": ["dfops.yml", "run[^0-9]", r"a\*"]}))

    assert {path.name for path in project.state().glob("releases/*/*")} == {"ab", "hold.py", "run1", "train.py"}


RAY_DAEMON = """
import signal, sys, time
def end(*_):
    print("a daemon was told")
    sys.exit()
with open("/proc/self/comm", "w") as file:
    file.write(sys.argv[1])
signal.signal(signal.SIGTERM, end)
print("a daemon is up")
time.sleep(600)
"""
RAY_DRIVER = f"""
import signal, sys, time
def save(*_):
    time.sleep(0.5)
    print("saved")
    sys.exit()
signal.signal(signal.SIGTERM, save)
{STEPS}"""


@slow
def test_only_rays_driver_hears_the_first_signal(lab):
    """Two scripts with their names stand in for the daemons that `ray start` leaves."""
    daemon = "ray/core/src/ray/daemon.py"
    script = f"(python3 {daemon} gcs_server & python3 {daemon} raylet &) && python3 train.py\n"
    project = project_of(lab, RAY_DRIVER, files={daemon: RAY_DAEMON, "run.sh": script}, init=["run.sh"])
    project.run("pivot")
    wait_for(lambda: project.log().count("a daemon is up") == 2)

    (host,) = project.summary("stop")["hosts"].values()

    assert host["signal"] == "TERM"
    assert re.findall("saved|was told", project.log()) == ["saved", "was told", "was told"]
