"""status, logs and history, over SSH and pct."""

import base64
import json
import os
import re
import stat
from urllib.parse import quote

import pytest
from support import ROOT, wait_for

SECRET = "hf_0123456789"
JOB = {"job_name": "train", "launch_env": {"HF_TOKEN": SECRET}, "launch_ready_log": "up"}
NOISY = r"printf 'up \033[2J\007{{ %s }}\n' $HF_TOKEN"
STATS = {"ANSIBLE_SHOW_CUSTOM_STATS": "1", "ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}


def start(lab, machines, **more):
    """Run ./job.sh of each machine as the job train."""
    job = {"name": "train", "command": "bash ~/job.sh", "env": JOB["launch_env"], "ready_log": "up", "run": "r1"}
    tasks = [{"dflash.ops.job_start": {**job, "label": "../a b"}}]
    play = lab.play(lab.playbook(tasks), lab.inventory({"gpu": machines}, {"ansible_pipelining": True}, **more))
    assert play.rc == 0, play


def published(play):
    (summary,) = json.loads(re.search(r"RUN: (.*)", play.output.rpartition("CUSTOM STATS")[2])[1]).values()
    assert SECRET not in play.output
    assert not re.search(r"[\x00-\x09\x0b-\x1f]|skipping", play.output.partition("CUSTOM STATS")[0])
    return summary


def test_status_of_a_mixed_fleet(lab):
    well, crashed, fresh, gone = hosts = lab.add_hosts(["well", "crashed", "fresh", "gone"])
    well.write("job.sh", f"{NOISY}; sleep 600")
    crashed.write("job.sh", "sleep 600 & echo up; until [ -e ~/go ]; do sleep 0.05; done; exec python3 -c 1/0")
    start(lab, [well, crashed])
    crashed.write("go", "")
    wait_for(lambda: '"exit": 1' in crashed.run("cat dflash-ops/*/*/runs/*/status.json").stdout)
    fresh.write("monitor.py", "import signal; signal.pause()")
    by_hand = fresh.spawn(f"exec python3 monitor.py --token {SECRET}")
    gone.disconnect()
    inventory = lab.inventory({"gpu": hosts}, {**JOB, "stop_programs": ["monitor.py"]})
    calls = well.remote_calls()

    without_config = {**STATS, "ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")}
    play = lab.play("dflash.ops.status", inventory, cwd=lab.home, env=without_config)

    summary = published(play)
    states = {host: facts["state"] for host, facts in summary["hosts"].items()}
    assert states == {"well": "running", "crashed": "crashed", "fresh": "never ran", "gone": "unknown"}
    assert (play.rc != 0, summary["ok"], summary["text"] in play.output) == (True, False, True)
    assert [host for host, count in play.recap.items() if count["failed"] + count["unreachable"]] == ["crashed", "gone"]
    assert re.search(r"^well +running +\.\./a b .* 0-1: \d+/\d+ +\d+% .* up \?\{\{ <HF_TOKEN> }}$", play.output, re.M)
    for text in ("(status 1)", "still alive: pid", "ZeroDivisionError", f"by hand: pid {by_hand}", "gone: unreachable"):
        assert text in summary["text"]
    assert summary["hosts"]["crashed"]["cause"] == "ZeroDivisionError: division by zero"
    assert "(status 1): ZeroDivisionError: division by zero" in summary["text"]
    assert well.remote_calls() - calls == 1
    assert not fresh.path("dflash-ops").exists()


def test_the_role_twice_in_another_playbook(lab):
    first, second = hosts = lab.add_hosts(["first", "second"], gpus=0)
    second.write("dflash-ops/serve/second/runs/000001_r1/run.json", '{"format": 99}')
    role = {"ansible.builtin.import_role": {"name": "dflash.ops.status"}}
    tasks = [
        {**role, "vars": {"job_name": "train"}, "when": "inventory_hostname == 'second'"},
        {**role, "vars": {"job_name": "serve"}},
        {"ansible.builtin.debug": {"msg": "{{ inventory_hostname }} goes on: {{ status_result.state }}"}},
    ]
    inventory = lab.inventory({"gpu": hosts}, {"job_gpus": [], "ansible_pipelining": True})

    play = lab.play(lab.playbook(tasks), inventory, args=["--check"])

    headlines = re.findall(r"^Status of .*", play.output, re.M)
    assert headlines == ["Status of train: 1 never ran", "Status of serve: 1 never ran, 1 unknown"]
    assert "from a newer dflash.ops" in play.output
    assert (play.rc, re.findall(r"\w+ goes on: [\w ]+", play.output)) == (2, ["first goes on: never ran"])
    assert not first.path("dflash-ops").exists()


@pytest.mark.slow
def test_logs_are_fetched_with_become_and_from_a_container(lab):
    host = lab.add_host("plain", user="trainer", sudo=True)
    container = lab.add_node("pve").add_container(200)
    become = {"host_vars": {"plain": {"ansible_become": True}}}
    for machine in (host, container):
        machine.write("/root/job.sh", f"head -c 6M /dev/urandom; echo; {NOISY}; touch ~/done; sleep 600", user="root")
    start(lab, [host, container], **become)
    wait_for(lambda: host.path("/root/done").exists() and container.path("/root/done").exists())
    inventory = lab.inventory({"gpu": [host, container]}, JOB, **become)
    options = {"logs_run": "../a b", "logs_lines": 3, "logs_fetch_dir": lab.folder / "fetched"}

    play = lab.play("logs", inventory, options, env=STATS)

    assert (play.rc, published(play)["text"].count("up ?{{ <HF_TOKEN> }}")) == (0, 2)
    folder = lab.folder / "fetched/train-r1"
    assert sorted(os.listdir(folder)) == [".dflash-ops", "ct200.log", "plain.log"]
    for machine in (host, container):
        copy = folder / f"{machine.name}.log"
        (original,) = machine.path("/root/dflash-ops").glob("*/*/logs/*")
        assert copy.read_bytes() == original.read_bytes()
        assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, copy)] == [0o700, 0o600]

    container.stop()
    play = lab.play("logs", inventory, {"logs_fetch_dir": lab.folder / "not"}, args=["--check"], env=STATS)
    assert (play.rc, "plain: would fetch" in play.output, (lab.folder / "not").exists()) == (2, True, False)
    play = lab.play("status", inventory, args=["--limit", "ct200"], env=STATS)
    assert (play.rc, published(play)["headline"]) == (2, "Status of train: 1 container stopped")


def test_history_of_a_lap_a_crash_and_its_rollback(lab):
    host, spare = lab.add_hosts(["gpu", "spare"], gpus=0)
    job = {
        **JOB,
        "job_gpus": [],
        "job_metrics": {"tok_s": r"tok/s=(\S+)"},
        "launch_command": "printf 'tok/s=%s\\n' $RATES; [ $CRASH ] && exit 3; echo up $HF_TOKEN; sleep 600",
    }
    inventory = lab.inventory({"gpus": [host], "others": [spare]}, group_vars={"gpus": job})
    for label, env, rc in (("<b>base", {"RATES": "90 100 400"}, 0), ("bad", {"RATES": "150 nan", "CRASH": "1"}, 2)):
        lap = {"launch_label": label, "launch_env_extra": env, "awx_user_name": "operator", "awx_job_id": 7}
        assert lab.play("pivot", inventory, lap, args=["--limit", "gpu"]).rc == rc
    files = {"history_json": lab.folder / "h.json", "history_html": lab.folder / "h.html"}

    play = lab.play("history", inventory, {**files, "history_width": 0}, env=STATS)

    summary = published(play)
    rows = [re.split(r"  +", line) for line in summary["text"].splitlines()[3:6]]
    assert [[row[1], *row[5:]] for row in rows] == [
        ["<b>base", "stopped", "400"],
        ["bad", "failed, rolled back", "nan ?+50.0%"],
        ["<b>base", "running (restored)", "400 ?-33.3%"],
    ]
    assert (play.rc, rows[0][2]) == (0, "operator (AWX job 7)")
    assert ("Left alone, having no job_name: spare" in play.output, spare.remote_calls()) == (True, 0)
    runs = json.loads(files["history_json"].read_text())["runs"]
    assert runs[2]["restored_from"] == runs[0]["id"] == summary["runs"][0]["id"]
    assert runs[0]["metrics"]["tok_s"]["series"] == [[1, 90], [2, 100], [3, 400]]
    assert "&lt;b&gt;base" in files["history_html"].read_text()
    assert not any(SECRET in path.read_text() for path in files.values())


def test_status_warns_of_a_wrapper_that_runs_old_code(lab):
    host = lab.add_host("gpu", gpus=0)
    script = "import signal; print('up'); signal.pause()"
    host.write("train.py", script)
    (lab.folder / "train.py").write_text(script)
    job = {**JOB, "job_gpus": [], "deploy_src": lab.folder / "train.py", "launch_command": "python3 /root/train.py"}
    inventory = lab.inventory({"gpus": [host]}, job)
    assert lab.play("pivot", inventory).rc == 0
    play = lab.play("status", inventory, env=STATS)
    assert (play.rc, "may be running OLD CODE" in published(play)["text"]) == (0, True)


def test_a_crash_has_one_cause_in_the_headline_status_and_history_and_no_secret(lab):
    host = lab.add_host("gpu")
    report = (ROOT / "tests/unit/module_utils/crashes/in-a-loader.log").read_text()
    host.write("report", report.replace("rank : 1\n  exitcode : 1", "rank : 1\n  exitcode : -9"))
    host.write("job.sh", 'sed "s/the real cause/bad $(printf %s $HF_TOKEN | base64)/" ~/report; exit 1')
    inventory = lab.inventory({"gpus": [host]}, {**JOB, "launch_command": "bash ~/job.sh", "launch_ready_log": "^up"})
    cause = "ValueError: bad <HF_TOKEN>; rank 1 was killed by signal 9 (SIGKILL)"

    plays = [lab.play(name, inventory, args=["-vvvv"]) for name in ("pivot", "status", "history", "logs")]

    pivot, status, history, _logs = (play.output for play in plays)
    assert re.search(rf"^Pivot of train: FAILED in Launch.*\. Cause: {re.escape(cause)} \(", pivot, re.M)
    assert f"Status of train: 1 crashed. Cause: {cause}\n" in status
    assert f"(status 1): {cause} " in " ".join(history.split())
    encoded = base64.b64encode(SECRET.encode()).decode()
    assert encoded in host.read("dflash-ops/train/gpu/current.log")
    assert not [form for form in (SECRET, encoded[:12]) for play in plays if form in play.output]


def test_one_hosts_ready_line_counts_for_all_only_on_request(lab):
    first, second = lab.add_hosts(["first", "second"])
    first.write("job.sh", "echo up; sleep 600")
    second.write("job.sh", "sleep 600")
    inventory = lab.inventory({"gpus": [first, second]}, {**JOB, "launch_command": "bash ~/job.sh"})

    play = lab.play("pivot", inventory, {"launch_ready_timeout": 3})
    assert play.rc == 2
    assert re.search(r"^second: Launch failed: .*still waiting for /up/ in the log$", play.output, re.M)

    play = lab.play("pivot", inventory, {"launch_ready_log_on": "any", "launch_ready_timeout": 60})
    assert play.rc == 0, play
    assert re.findall(r"^(first|second) +running ", play.output, re.M) == ["first", "second"]


@pytest.mark.slow
def test_a_value_among_the_arguments_of_a_hand_started_process_is_never_shown(lab):
    host = lab.add_host("gpu", gpus=1)
    host.write("hold.py", (ROOT / "examples/simulated_gpus/hold.py").read_text())
    host.write("train.py", "import hold, pathlib, signal; hold.hold(); pathlib.Path('held').touch(); signal.pause()")
    password = "c0rrect/horse"
    env = {"HF_TOKEN": SECRET, "DB": f"postgres://me:{quote(password, safe='')}@db/runs"}
    job = {**JOB, "launch_env": env, "launch_command": "echo up; sleep 600", "stop_programs": ["train.py"]}
    inventory = lab.inventory({"gpus": [host]}, job)

    def by_hand():
        host.path("held").unlink(missing_ok=True)
        host.spawn(f"exec python3 train.py {SECRET} {password} {SECRET.encode().hex()}")
        wait_for(host.path("held").exists)

    def rc_of(playbook, *args, **variables):
        play = lab.play(playbook, inventory, variables, args=["-vvvvv", *args], env=STATS)
        assert [form for form in (SECRET[3:], "c0rrect", SECRET.encode().hex()) if form in play.output] == []
        assert "train.py <HF_TOKEN> <DB> <HF_TOKEN>" in play.output
        return play.rc

    by_hand()
    assert (rc_of("status"), rc_of("pivot", "--check")) == (0, 0)
    # No pattern names it, so it is in the way as a holder of the GPU.
    assert (rc_of("pivot", stop_programs=[]), rc_of("stop", stop_programs=[], stop_gpu_timeout=1)) == (2, 2)
    assert rc_of("stop") == 0
    by_hand()
    assert rc_of("pivot") == 0
