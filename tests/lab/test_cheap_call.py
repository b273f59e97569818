"""A module call from the host's cache of bytecode gives what an ordinary one would, whatever state the cache is in."""

import json
import re
import shutil

import pytest
from support import ROOT

from lab.probes import LIVE_SHIM, save

CACHE = ".cache/dflash-ops"
SHARD = "/dev/shm/dflash_shard_0"
CLEAN = {"dflash.ops.shm_clean": {"patterns": ["dflash_shard_*"]}}


def engines(machine, home="~"):
    return machine.run(f"ls -A {home}/{CACHE}", "root" if home != "~" else None, check=False).stdout.split()


def clean(lab, machine, task=CLEAN, **options):
    """Have a shard removed, and return how many commands that took."""
    node = getattr(machine, "node", machine)
    shard, before = machine.write(SHARD, "shard"), node.remote_calls()
    play = lab.play(lab.playbook([task]), lab.inventory({"box": [machine]}), **options)
    assert (play.rc, play.recap[machine.name]["changed"], shard.exists()) == (0, 1, False)
    return node.remote_calls() - before


def received(host):
    return int(host.read("/proc/net/dev").partition("eth0:")[2].split()[0])


def test_a_cold_cache_is_filled_once_and_a_damaged_one_again(lab):
    host = lab.add_host("box", user="trainer")
    assert clean(lab, host) == 2
    (name,) = engines(host)
    before = received(host)
    assert clean(lab, host) == 1
    assert received(host) - before < 20 << 10

    engine = host.path(f"{CACHE}/{name}")
    whole = engine.read_bytes()
    for damaged in (b"", whole[:5000], whole[:9000] + b"x" * 9 + whole[9009:]):
        engine.write_bytes(damaged)
        assert clean(lab, host) == 2
    assert (clean(lab, host), engines(host)) == (1, [name])


def test_where_the_cache_cannot_be_written_the_engine_runs_from_memory(lab):
    host = lab.add_host("box", user="trainer")
    host.run(f"mkdir -p {CACHE}; chmod 500 {CACHE}")
    assert (clean(lab, host), engines(host)) == (2, [])

    host.run(f"chmod 700 {CACHE}")
    host.fill_disk()
    assert (clean(lab, host), engines(host)) == (2, [])


def test_a_cache_that_another_user_could_have_written_is_not_used(lab):
    host = lab.add_host("box")
    clean(lab, host)
    for loosen, tighten in (
        (f"chmod 777 {CACHE}", f"chmod 700 {CACHE}"),
        (f"chown colleague {CACHE}", f"chown root {CACHE}"),
        (f"chmod 666 {CACHE}/*", "true"),
        (f"chown colleague {CACHE}/*", "true"),
    ):
        host.run(loosen)
        assert clean(lab, host) == 2, loosen
        host.run(tighten)
    assert clean(lab, host) == 1


def test_calls_that_fill_one_cache_at_once_all_succeed(lab):
    host = lab.add_host("box")
    inventory = lab.folder / "aliases.json"
    inventory.write_text(json.dumps({"all": {"vars": host.vars, "hosts": dict.fromkeys("abcde")}}))

    assert lab.play(lab.playbook([CLEAN]), inventory).rc == 0
    assert (len(engines(host)), clean(lab, host)) == (1, 1)


def test_reading_and_check_mode_create_nothing(lab):
    host = lab.add_host("box")
    playbook = lab.playbook([{"dflash.ops.job_info": {"name": "train"}}, {**CLEAN, "check_mode": True}])
    files = host.run("find ~ /tmp").stdout

    assert lab.play(playbook, lab.inventory({"box": [host]})).rc == 0
    assert host.run("find ~ /tmp").stdout == files


@pytest.mark.parametrize("pipelining", ["0", "1"])
def test_become_and_environment_reach_the_call(lab, pipelining):
    host = lab.add_host("box", user="trainer", sudo=True)
    job = {"name": "train", "command": "echo $(id -un) $COLOUR", "gpus": [], "settle": 0, "ready_log": "root blue"}
    task = {"dflash.ops.job_start": job, "become": True, "environment": {"COLOUR": "blue"}}

    play = lab.play(lab.playbook([task]), lab.inventory({"box": [host]}), env={"ANSIBLE_PIPELINING": pipelining})

    assert play.rc == 0
    assert (engines(host), len(engines(host, "/root"))) == ([], int(pipelining))


def test_a_container_has_a_cache_of_its_own(lab):
    container = lab.add_node("pve").add_container(200, privileged=False)
    assert [clean(lab, container), clean(lab, container)] == [2, 1]
    assert (len(engines(container)), engines(container.node)) == (1, [])


def test_async_runs_the_ordinary_module_with_the_same_result(lab):
    host, saved = lab.add_host("box"), lab.folder / "results.json"
    look = {"dflash.ops.job_info": {"name": "train"}}
    tasks = [{**look, "register": "cheap"}, {**look, "async": 60, "poll": 1, "register": "ordinary"}]

    assert lab.play(lab.playbook([*tasks, save(saved, ["cheap", "ordinary"])]), lab.inventory({"box": [host]})).rc == 0

    cheap, ordinary = json.loads(saved.read_text()).values()
    assert ordinary["ansible_job_id"]
    assert cheap.pop("clock") <= ordinary["clock"]
    assert cheap.items() <= ordinary.items()


def test_modules_avoid_a_shim_that_the_users_own_tasks_keep(lab):
    host = lab.add_host("box")
    del host.vars["ansible_python_interpreter"]
    shim = "/usr/local/bin/python3.13"
    host.write(shim, LIVE_SHIM, 0o755)
    host.write("/opt/pyenv/bin/nvidia-smi", "#!/bin/sh\necho 'the shim was used'; exit 9\n", 0o755)
    look = {"dflash.ops.gpu_free_check": {"gpus": 0}}
    ordinary = {**look, "async": 60, "poll": 1}
    theirs = {"ansible.builtin.assert": {"that": f"ansible_facts.discovered_interpreter_python == '{shim}'"}}
    tasks = [{"ansible.builtin.ping": {}}, {**ordinary, "delegate_to": "box"}, ordinary, look, theirs]

    play = lab.play(lab.playbook(tasks), lab.inventory({"box": [host]}))

    assert (play.rc, play.recap["box"]["ok"]) == (0, len(tasks))


def test_no_log_hides_a_task_and_a_secret_option_is_hidden_anyway(lab):
    host = lab.add_host("box")
    host.write("/dev/shm/dflash_shard_privateword", "shard")
    job = {"name": "train", "command": "echo $TOKEN; exit 3", "gpus": [], "env": {"TOKEN": "{{ 'hunter' + '2' * 9 }}"}}
    tasks = [
        {"dflash.ops.job_start": job, "ignore_errors": True},
        {**CLEAN, "no_log": True},
    ]

    play = lab.play(lab.playbook(tasks), lab.inventory({"box": [host]}), args=["-vvv"])

    assert (play.rc, play.recap["box"]["ignored"], host.run("ls /dev/shm").stdout) == (0, 1, "")
    assert "<TOKEN>" in play.output
    assert not re.search("hunter222|privateword", play.output)


def test_two_versions_of_the_collection_share_a_host(lab):
    host, other = lab.add_host("box"), lab.folder / "other/ansible_collections/dflash/ops"
    for folder in ("plugins", "meta"):
        shutil.copytree(ROOT / folder, other / folder)
    logic = other / "plugins/module_utils/_run/_job_clean.py"
    logic.write_text(logic.read_text() + "\nopen('/tmp/other-version', 'a').write('.')\n")
    theirs = {"cwd": lab.home, "env": {"ANSIBLE_COLLECTIONS_PATH": str(lab.folder / "other")}}

    assert [clean(lab, host, **options) for options in ({}, theirs, theirs, {})] == [2, 2, 1, 1]
    assert (len(engines(host)), host.read("/tmp/other-version")) == (2, "..")
