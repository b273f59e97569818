"""Input as people type it, through Ansible's own parsers: each form gives the job that its clean form gives."""

import json
import shlex
import subprocess

import pytest

from lab.runner import ANSIBLE_BIN

TRAINER = (
    b"\xef\xbb\xbfimport json, os, sys, time\r\n"
    b"json.dump([sys.argv[1:], dict(os.environ)], open(os.path.expanduser('~/seen.json'), 'w'))\r\n"
    b"print('step=1', flush=True)\r\n"
    b"time.sleep(600)\r\n"
)
CLEAN = {
    "job_name": "train",
    "job_state_dir": "/root/my staté",
    "job_gpus": [5, 6, 7],
    "deploy_exclude": ["*.pt"],
    "deploy_shared_paths": ["out"],
    "deploy_links": {"/root/train.py": "train.py"},
    "launch_command": "python3 /root/train.py",
    "launch_args": ["--data", "/root/my data"],
    "launch_chdir": "out",
    "launch_env": {"WORKERS": "8", "LR": "0.5", "TOKEN": "hf_secret"},
    "launch_label": "2026-01-31",
    "launch_ready_log": "step=1",
    "pivot_order": ["job"],
}
YAML = """\
job_name: train
job_state_dir: ~/my staté/
job_gpus: 5,6,7
deploy_src: my codé/
deploy_exclude: "*.pt"
deploy_shared_paths: out/
deploy_links: {~/train.py: ./train.py}
stop_signal: sigint
stop_grace: "30"
stop_program: train.py
launch_command: |
  python3 /root/train.py
launch_args: --data '~/my data'
launch_chdir: ./out/
launch_label: 2026-01-31
launch_ready_log: step=1
pivot_force: "No"
pivot_order: job
launch_env:
  WORKERS: 8
  LR: 0.5
  TOKEN: !vault |
"""
INI = """\
[job]
t1 {connection} job_gpus=5,6,7 launch_args="--data '/root/my data'" pivot_force=false

[job:vars]
job_name = train
job_state_dir=my staté
deploy_src=./my codé
deploy_exclude=[*.pt, *.bin]
deploy_shared_paths=["out"]
deploy_links=/root/train.py=train.py
stop_signal=Int
launch_command=python3 /root/train.py
launch_chdir="out"
launch_env={{"WORKERS": 8, "LR": 0.5, "TOKEN": "hf_secret"}}
launch_label=2026-01-31
launch_ready_log=step=1
pivot_order=[job]
"""
EXTRA = [
    "job_gpus=5-7 pivot_force=False stop_grace=30 deploy_exclude=*.pt,*.bin launch_label=",
    "deploy_src='~/../my codé/' launch_command='python3 /root/train.py'",
    "launch_env='WORKERS=8 LR=1' launch_env_extra='LR=0.5 TOKEN=hf_secret'",
]


@pytest.fixture
def clean(lab):
    src = lab.folder / "my codé"
    src.mkdir()
    (src / "train.py").write_bytes(TRAINER)
    (src / "weights.pt").touch()
    return {**CLEAN, "deploy_src": src}


@pytest.mark.slow
def test_yaml_ini_and_extra_variables_all_describe_the_same_job(lab, clean):
    host = lab.add_host("t1", gpus=8)
    inventory = lab.inventory({"job": [host]}, vars=clean)
    assert lab.play("pivot", inventory).rc == 0
    arguments, env = json.loads(host.read("seen.json"))
    assert arguments == ["--data", "/root/my data"]
    assert env.items() >= {**CLEAN["launch_env"], "CUDA_VISIBLE_DEVICES": "5,6,7"}.items()
    running = host.pids("train.py")

    def same_job(inventory, *args):
        play = lab.play("pivot", inventory, args=args)
        assert play.rc == 0 and play.recap["t1"]["changed"] == 0, play
        assert host.pids("train.py") == running
        assert "hf_secret" not in play.output
        return play

    ini = lab.folder / "hosts.ini"
    ini.write_text(INI.format(connection=shlex.join(f"{k}={v}" for k, v in host.vars.items())), newline="\r\n")
    same_job(ini)
    same_job(inventory, *(f"-e{each}" for each in EXTRA))

    (lab.folder / "password").write_text("password")
    password = ["--vault-password-file", lab.folder / "password"]
    command = [ANSIBLE_BIN / "ansible-vault", "encrypt_string", *password, "hf_secret"]
    vaulted = subprocess.run(command, env=lab.environment, input="", capture_output=True, text=True, check=True).stdout
    (lab.folder / "group_vars").mkdir()
    (lab.folder / "group_vars/job.yml").write_text(YAML + vaulted.partition("\n")[2])
    play = same_job(lab.inventory({"job": [host]}), *password, "-vvv")
    assert "Did you mean stop_programs?" in " ".join(play.output.split())


def test_what_is_ambiguous_fails_in_stage_with_its_cause(lab, clean):
    host = lab.add_host("t1", gpus=8)
    (lab.folder / "windows").mkdir()
    (lab.folder / "windows/run.sh").write_bytes(b"#!/bin/bash\r\npython3 train.py\r\n")
    undecryptable = "$ANSIBLE_VAULT;1.1;AES256\n3132"
    cases = {
        "DEBUG: YAML read it as a boolean": {"launch_env": {"TOKEN": "hf_secret", "DEBUG": True}},
        "run.sh, line 1: has Windows (CRLF)": {"deploy_src": "windows", "launch_command": "bash run.sh"},
        "is not a valid regex": {"launch_ready_log": "step=(1"},
        "launch_command is only 'python3'": {"launch_command": "python3", "launch_args": ""},
        "launch_env: it ": {"launch_env": {"TOKEN": "hf_secret", "KEY": {"__ansible_vault": undecryptable}}},
    }
    hosts = {f"case{number}": {**host.vars, **case} for number, case in enumerate(cases.values())}
    inventory = lab.folder / "hosts.json"
    inventory.write_text(json.dumps({"job": {"hosts": hosts, "vars": clean}}, default=str))

    play = lab.play("pivot", inventory)

    assert play.rc and "hf_secret" not in play.output
    assert [cause for cause in cases if cause not in " ".join(play.output.split())] == []
    inventory = lab.inventory({"job": [host]}, vars=clean)
    play = lab.play("pivot", inventory, args=["-e", "launch_command=python3 train.py"])
    assert play.rc and "-e cut a value at its first space" in play.output
    assert not host.pids("train.py")
