"""The example inventories as they are shipped, with lab hosts under their reserved names."""

import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT, wait_for

from lab.fleet import row, state_of

PIPELINE = ROOT / "examples/pipeline/train_dflash_pipeline.py"
SLEEPER = "import time\ntime.sleep(600)\n"


def play_example(lab, name, machines, extra_vars=None, playbook="pivot"):
    """A second inventory gives the hosts their lab addresses."""
    ssh = {machine.name: {"ansible_connection": "ssh", **machine.vars} for machine in machines}
    addresses = lab.inventory({"lab": machines}, host_vars=ssh)
    return lab.play(playbook, ROOT / "inventory" / name, extra_vars, args=["-i", addresses])


@pytest.mark.slow
def test_fleet(lab):
    names = [*(f"target-{n}.example" for n in range(1, 6)), *(f"drafter-{n}.example" for n in range(1, 4))]
    hosts = lab.add_hosts(names)
    hosts[0].write("train_dflash_pipeline.py", PIPELINE.read_text())
    hosts[0].write("run.sh", "#!/bin/bash\npython3 train_dflash_pipeline.py --role target --port 8700\n", 0o755)
    old = hosts[0].spawn("./run.sh")
    wait_for(lambda: hosts[0].run("ls /dev/shm").stdout)

    play = play_example(lab, "fleet", hosts)

    assert play.rc == 0, play
    assert old not in hosts[0].pids("run.sh")
    assert re.search(
        r"step=\d+ loss=[\d.]+ tok/s=[\d.]+", hosts[-1].read(f"{state_of(hosts[-1], 'dflash')}/current.log")
    )


def test_container(lab):
    container = lab.add_node("pve").add_container(200, privileged=False, gpus=8)
    script = "/root/train_dflash_pipeline.py"
    container.write(script, PIPELINE.read_text() + "# the old code\n")
    container.write("run.sh", f"#!/bin/bash\npython3 {script} --target-gpus 0-4 --drafter-gpus 5-7\n", 0o755)
    container.spawn("/root/run.sh")
    wait_for(lambda: container.run("ls /dev/shm").stdout)

    unlinked = play_example(lab, "container", [container], {"deploy_links": {}})
    assert unlinked.rc == 0, unlinked
    assert f"ct200: WARNING: the job runs {script}, not the deployed train_dflash_pipeline.py" in unlinked.output

    play = play_example(lab, "container", [container])
    assert play.rc == 0, play
    assert "OLD CODE" not in play.output.partition("Pivot of")[2].partition("TASK")[0]
    assert "0-7: 0/81559" in row(play, "ct200")
    assert container.read(script) == PIPELINE.read_text()
    assert container.run(f"tail -1 {script}.backup-*").stdout == "# the old code\n"


def test_rented(lab):
    host = lab.add_host("rented", port=40022, gpus=4)
    for name in ("extract_hidden_states.py", "monitor.py", "gpu_monitor.py"):
        host.write(name, SLEEPER)
        host.spawn(f"python3 -u {name}")
    host.write("/dev/shm/dflash_shard_7", "x")
    host.write("/workspace/hidden_states/0.pt", "worthless")
    host.write("/workspace/site/health", "ok")
    server = {"launch_command": "python3 -m http.server 30000 --directory /workspace/site"}

    missing = play_example(lab, "rented", [host])
    assert "has no module sglang.launch_server" in missing.output
    assert host.pids("extract_hidden_states")

    # The lab has no libcuda. The probe itself is in tests/gpu.
    assert "the CUDA probe cannot run" in play_example(lab, "rented", [host], server).output
    play = play_example(lab, "rented", [host], {**server, "stop_cuda_probe": False})

    assert play.rc == 0, play
    assert host.pids("-u ") == host.pids("gpu_monitor.py") != []
    assert not host.run("ls /dev/shm").stdout
    assert host.run("cat /workspace/hidden_states.set-aside-*/0.pt").stdout == "worthless"
    assert '"GET /health HTTP/1.1" 200' in host.read("/workspace/dflash-ops/generate/rented/current.log")


@pytest.mark.slow
def test_torchrun_saves_and_leaves_nothing_whether_hand_started_or_managed(lab):
    hosts = lab.add_hosts(["node-1.example", "node-2.example"])
    for rank, host in enumerate(hosts):
        host.write("train_ddp.py", (ROOT / "examples/torchrun/train_ddp.py").read_text())
        launcher = f"{sys.executable} -m torch.distributed.run --nnodes 2 --node-rank {rank}"
        host.spawn(f"{launcher} --master-addr {hosts[0].address} train_ddp.py --workers-by spawn 2>&1 | tee hand.log")
    for host in hosts:
        wait_for(lambda host=host: "step=1 " in host.run("cat hand.log", check=False).stdout, timeout=240)
    old = [set(host.pids("python")) for host in hosts]
    variables = {"job_python": sys.executable, "stop_grace": 200}

    play = play_example(lab, "torchrun", hosts, variables)
    assert play.rc == 0, play
    for rank, host in enumerate(hosts):
        assert f"rank={rank} saved its checkpoint" in host.read("hand.log")
        assert not old[rank] & set(host.pids("python"))
        assert "TORCH_ELASTIC_SHUTDOWN_TIMEOUT=201" in host.read(f"/proc/{host.pids('bin/torchrun')[0]}/environ")

    assert play_example(lab, "torchrun", hosts, variables, "stop").rc == 0
    for rank, host in enumerate(hosts):
        assert f"rank={rank}/2 step=1 " in host.read(f"{state_of(host, 'ddp')}/current.log")
        assert host.path(f"{state_of(host, 'ddp')}/work/checkpoints/rank-{rank}.pt").stat().st_size
        assert not host.pids("python")
        assert not host.run("ls /dev/shm").stdout


@pytest.mark.timeout(900)
def test_demo_needs_no_root_and_spares_a_real_job(lab):
    host = lab.add_host("laptop", user="trainer", gpus=0)
    files = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in files.splitlines():
        host.disk.mkdir(f"{host.home}/my clone/{name}".rpartition("/")[0], "trainer")
        shutil.copy(ROOT / name, host.path(f"my clone/{name}"), follow_symlinks=False)
    host.write("train_dflash_pipeline.py", SLEEPER)
    real = host.spawn("python3 train_dflash_pipeline.py")
    shard = host.write("/dev/shm/dflash_shard_0", "a real job's")

    demo = host.run(f"cd 'my clone'; PATH={sys.prefix}/bin:$PATH examples/demo.sh 2>&1", check=False)

    print(demo.stdout)
    assert demo.returncode == 0
    assert "GPUs: Simulated GPU" in demo.stdout
    assert "Trial of line-train: better" in demo.stdout and demo.stdout.count("moved the last run's files") == 1
    assert re.search(r"^1 +fast .*\n2 +slow ", demo.stdout, re.MULTILINE)
    assert list(host.path("my clone/.demo/line/results").glob("fast-*/localhost/checkpoint.json"))
    assert "Pivot of demo: done" in demo.stdout
    assert re.search(r"^all 8 +running +\d+ by TERM", demo.stdout, re.MULTILINE)
    assert len(demo.stdout.splitlines()) < 135 and not host.pids("train.py")
    assert not host.pids("by-hand")
    assert real in host.pids("train_dflash_pipeline.py")
    assert shard.exists()
