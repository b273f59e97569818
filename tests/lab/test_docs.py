"""The YAML in the manual, run as it is printed."""

import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from support import ROOT, require

from lab.fleet import Fleet, row

JOB = "import time\nprint('step=1 loss=1e-5 tok/s=12.5', flush=True)\ntime.sleep(600)\n"


def blocks(page):
    return re.findall(r"^```yaml\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def test_the_first_inventories_and_the_snippets(lab):
    host = lab.add_host("gpu-1.example")
    (lab.home / "code").mkdir()
    (lab.home / "code/train.py").write_text(JOB)
    host.write("train.py", JOB + "# old\n")
    host.write("run.sh", "#!/bin/bash\npython3 /root/train.py\n", 0o755)
    host.spawn("/root/run.sh")
    inventory, addresses = lab.folder / "hosts.yml", ["-i", lab.inventory({"lab": [host]})]

    for page in ("docs/pivot.md", "README.md"):
        inventory.write_text(blocks(page)[0])
        play = lab.play(ROOT / "pivot.yml", inventory, args=addresses)
        assert play.rc == 0, play
        assert re.search(r"running +\d by TERM", row(play, host.name))
    assert not host.pids("run.sh")

    (lab.home / "code/train.py").rename(lab.home / "code/train_dflash_pipeline.py")
    snippets = yaml.safe_load(
        "".join(
            blocks("docs/releases.md")
            + blocks("docs/files.md")
            + blocks("docs/history.md")
            + blocks("docs/going-back.md")
        )
    )
    variables = {**snippets, "deploy_src": "~/code", "launch_command": "python3 ~/train_dflash_pipeline.py"}
    assert lab.play("pivot", inventory, variables, args=addresses).rc == 0
    assert host.run("readlink $(dirname $(readlink train_dflash_pipeline.py))/checkpoints").stdout == "/data/ckpt\n"
    assert re.search(r"12\.5 .* 1e-05", lab.play("history", inventory, variables, args=addresses).output)


def test_the_first_stop(lab):
    host = lab.add_host("gpu-1")
    host.write("train.py", JOB)
    host.spawn("python3 train.py")
    inventory = lab.inventory({"lab": [host]}, yaml.safe_load(*blocks("docs/stopping.md")))

    preview = lab.play("stop", inventory, args=["--check"])
    assert preview.rc == 0 and "train.py" in preview.output and host.pids("train.py"), preview.output
    assert lab.play("stop", inventory).rc == 0 and not host.pids("train.py")


@pytest.mark.slow
def test_the_hook_recipes(lab):
    require(shutil.which("rclone"), "rclone is not installed")
    messages = []

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
            self.send_response(204)
            self.end_headers()

    bucket = lab.folder / "s3/my-bucket"
    (bucket / "hidden_states").mkdir(parents=True)
    (bucket / "hidden_states/0.pt").write_text("stale")
    (lab.home / ".rclone.conf").write_text(f"[s3]\ntype = alias\nremote = {bucket.parent}\n")
    fleet = Fleet.of(lab, 1)
    task_files = [block for block in blocks("docs/pivot.md") if block.startswith("- name:")]
    for hook, tasks in zip(("pivot_after_stop", "pivot_on_failure"), task_files, strict=True):
        fleet.variables[hook] = lab.folder / f"{hook}.yml"
        fleet.variables[hook].write_text(tasks)
    fleet.succeed()
    assert (bucket / "hidden_states.stale/0.pt").read_text() == "stale"
    (bucket / "hidden_states").mkdir(exist_ok=True)
    (bucket / "hidden_states/1.pt").write_text("good")
    fleet.ask("crash-start-v2")

    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        fleet.fail(version="v2", chat_webhook=f"http://127.0.0.1:{server.server_port}/")
        server.shutdown()

    assert [path.name for path in (bucket / "hidden_states").iterdir()] == ["1.pt"]
    headline = "Pivot of train: FAILED in Launch. Rolled back. Cause: RuntimeError: v2 is broken on t1"
    assert [message.partition(" (")[0] for message in messages] == [headline]
