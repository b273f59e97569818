"""Naming a shared GPU's holders from the node, across real containers."""

import json

from support import ROOT, wait_for

HOLD = (ROOT / "examples/simulated_gpus/hold.py").read_text()
FORK_AND_EXIT = "import hold, os, signal; hold.hold(); os.fork() or signal.pause()"


def test_holders_are_named_with_their_container(lab):
    node = lab.add_node("pve", gpus=4)
    privileged, unprivileged = (node.add_container(vmid, vmid == 201, gpus="node") for vmid in (201, 202))
    for machine in (node, privileged, unprivileged):
        machine.write("hold.py", HOLD)
    outside = node.spawn("CUDA_VISIBLE_DEVICES=0 exec python3 hold.py")
    inside = unprivileged.spawn("CUDA_VISIBLE_DEVICES=1 exec python3 hold.py 700")
    privileged.run(f"CUDA_VISIBLE_DEVICES=2 python3 -c '{FORK_AND_EXIT}'")
    (orphan,) = privileged.pids("os.fork()")
    wait_for(lambda: node.run("nvidia-smi").stdout.count("python3") == 2, "the holders")
    uuids = node.run("nvidia-smi --query-gpu=uuid --format=csv,noheader").stdout.split()

    saved = lab.folder / "results.json"
    tasks = [
        {"dflash.ops.proxmox_gpu_info": {"uuids": uuids}, "register": "info", "check_mode": True},
        {"dflash.ops.proxmox_gpu_info": {"uuids": [0]}, "register": "index", "ignore_errors": True},
        {"ansible.builtin.copy": {"content": "{{ [info, index] | to_json }}", "dest": saved}, "connection": "local"},
    ]
    play = lab.play(lab.playbook(tasks), lab.inventory({"nodes": [node]}))
    assert play.rc == 0, play
    info, index = json.loads(saved.read_text())

    assert [[holder["text"] for holder in gpu["holders"]] for gpu in info["gpus"]] == [
        [f"the node, pid {outside}, python3 hold.py"],
        [f"container 202, pid {inside}, python3 hold.py 700"],
        [f"container 201, pid {orphan}, python3 -c {FORK_AND_EXIT}"],
        [],
    ]
    (holder,) = info["gpus"][1]["holders"]
    assert (holder["container"], holder["user"], holder["used_mib"]) == (202, "root", 700)
    assert node.read(f"/proc/{holder['node_pid']}/cmdline") == "python3\0hold.py\x00700\0"
    assert "Give UUIDs" in index["msg"]
