"""A day's work with Hugging Face's Trainer, through dfops alone. Run it with -s to read it as its user would."""

import re
import shutil
import sys

import pytest
from support import ROOT

from lab.command import Dfops

SETTINGS = r"""
    job_python: {python}
    deploy_shared_paths: [checkpoints]
    launch_resume_args: --resume
    launch_ready_log: "'loss':"
    trial_warmup: 5
    trial_samples: 10
"""
CRASHES_ONCE = """
    if os.environ["DFLASH_ATTEMPT"] == "1":
        threading.Timer(8, os.kill, (os.getpid(), 9)).start()
    trainer.train("""


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_a_day_needs_no_ssh(lab):
    host, project = lab.add_host("gpu-1"), shutil.copytree(ROOT / "examples/trainer", lab.folder / "code")
    script, dfops = project / "train_gpt2.py", Dfops(lab, project)
    dfops.env["ANSIBLE_SSH_COMMON_ARGS"] = f"-F {lab.ssh_config}"
    dfops.env["ANSIBLE_SSH_EXTRA_ARGS"] = f"-o HostName={host.address}"

    def run(*words, code=0):
        print("$ dfops", *words)
        return dfops.run(*words, code=code)

    def edit(old, new):
        assert old in script.read_text()
        script.write_text(script.read_text().replace(old, new))

    run("init", "gpu-1", "train_gpt2.py")
    inventory = (project / "dfops.yml").read_text()
    options = 'train_gpt2.py --logging_steps 1 --save_steps 5 --output_dir "checkpoints/$DFLASH_LABEL"'
    inventory = inventory.replace("python3 train_gpt2.py", f"python3 {options}")
    (project / "dfops.yml").write_text(inventory + SETTINGS.format(python=sys.executable))
    run("pivot", "-l", "first")
    edit("n_embd=16", "n_embd=32")
    assert len(run("pivot", "-l", "wide", "--", "--learning_rate", "3e-4").splitlines()) <= 12
    assert "'loss':" in run("logs", "-f", "-n", "3", "-e", "logs_follow_seconds=2")

    edit("def main() -> None:", "def main( -> None:")
    assert "SyntaxError" in run("pivot", code=2)
    edit("def main( -> None:", "def main() -> None:")
    edit("import signal\n", "import signal, os, threading, wandbb\n")
    assert "wandbb" in run("pivot", code=2)
    edit(", wandbb", "")
    edit("n_head=2", "n_head=5")
    assert re.search(r"Rolled back\. Cause: .*divisible", run("pivot", "-l", "heads", code=3))
    edit("n_head=5", "n_head=2")

    judged = ("--metric", "loss")
    assert "better" in run("trial", "-l", "bold", *judged, "--", "--learning_rate", "3e-2")
    variants = '{"sweep_variants": {"lr5": {"args": "--learning_rate 1e-5"}, "typo": {"args": "--learning_rat x"}}}'
    assert re.search(r"lr5 .* worse", run("sweep", *judged, "-e", variants, code=4))
    assert "--learning_rate 3e-4 --resume" in run("rollback")
    assert "+    config = GPT2Config" in run("diff", "first", "wide")

    edit("\n    trainer.train(", CRASHES_ONCE)
    run("pivot", "-l", "night", "-e", "guard_restarts=2")
    run("wait", "--line", "dflash.ops: attempt 2")
    assert re.search(r"attempt 1 ended after .*SIGKILL", run("status"))

    server = {
        "job_name": "serve",
        "stop_jobs": f"{project.name}-train_gpt2",
        "launch_command": "python3 -m http.server 8000",
    }
    server.update(launch_ready_log=[], launch_ready_port=8000)
    run("pivot", "-e", str(server).replace("'", '"'))
    assert "started again as: python3 train_gpt2.py" in run("rollback")
    assert not host.pids("http.server")
    assert "night" in run("history")
    run("stop")

    monitor = host.spawn("python3 -c 'import time; time.sleep(999)'")
    host.write("monitor.py", "import time; open('/dev/shm/shard_0', 'w'); time.sleep(999)")
    host.spawn("python3 monitor.py")
    run("clear", "gpu-1", "monitor.py", "--shm", "shard_*")
    assert (host.pids("monitor.py"), host.run("ls /dev/shm").stdout) == ([], "")
    assert monitor in host.pids("time.sleep")
