"""A trainer on a real NVIDIA GPU continues from its checkpoint, after a rollback and under its guard."""

import re

import pytest
from gpu.machine import Machine, needs_a_gpu
from support import wait_for
from webhook import Webhook

pytestmark = needs_a_gpu

TRAINER = """
import os, signal, sys, time, torch

home = os.environ["FAULTS"]
model = torch.nn.Linear({width}, 1024, device="cuda")
optimizer, step, told = torch.optim.SGD(model.parameters(), lr=1e-3), 0, []
if "--resume" in sys.argv:
    saved = torch.load(home + "/checkpoint.pt")
    model.load_state_dict(saved["model"])
    step = saved["step"]
print(f"starting from {{step}}")
signal.signal(signal.SIGTERM, lambda *_: told.append(True))

def happens(fault):
    if os.path.exists(f"{{home}}/{{fault}}"):
        os.unlink(f"{{home}}/{{fault}}")
        return True

def spinning_kernel():
    torch.cuda._sleep(10**13)
    torch.cuda.synchronize()

while True:
    if happens("spin"):
        spinning_kernel()
    batch = torch.randn(10**9 if happens("oom") else 256, 1024, device="cuda")
    loss = (model(batch) - batch).square().mean()
    optimizer.zero_grad(); loss.backward(); optimizer.step()
    step += 1
    print(f"step={{step}} loss={{loss.item():.4f}}")
    if told or step % 20 == 0:
        torch.save({{"model": model.state_dict(), "step": step}}, home + "/checkpoint.pt")
        print(f"saved {{step}}" + " on TERM" * bool(told))
    if told:
        sys.exit(0)
    time.sleep(0.02)
"""


@pytest.fixture
def play(tmp_path):
    machine = Machine(
        tmp_path,
        deploy_src=tmp_path / "train.py",
        launch_command="python3 train.py",
        launch_resume_args="--resume",
        launch_env={"FAULTS": tmp_path},
        launch_ready_log="^saved",
    )

    def play(playbook, width=None, **extra):
        if width:
            (tmp_path / "train.py").write_text(TRAINER.format(width=width))
        return machine.play(playbook, **extra)["text"]

    yield play
    play("stop")


def test_the_rollback_of_a_crashing_pivot_continues_from_the_step_saved_on_term(play, tmp_path):
    log = tmp_path / "state/train/gpu/current.log"
    play("pivot", width=1024)
    first_log = log.resolve()

    failed = play("pivot", width=10**9, ok=False)

    assert re.search(r"FAILED in Launch. Rolled back. Cause: torch.OutOfMemoryError", failed)
    assert "started again as: python3 train.py --resume" in failed
    saved = int(re.search(r"saved (\d+) on TERM", first_log.read_text())[1])
    print(f"saved on TERM at step {saved}")
    assert f"starting from {saved}\nstep={saved + 1} " in log.read_text()


def test_a_guard_restarts_a_spinning_kernel_and_resumes_after_running_out_of_memory(play, tmp_path):
    log = tmp_path / "state/train/gpu/current.log"
    guard = {"guard_restarts": 2, "guard_progress": r"step=(\d+)", "guard_stall": 5, "guard_action": "restart"}
    with Webhook() as hook:
        play("pivot", width=1024, **guard, guard_notify_url=hook.url, stop_grace=6)
        for attempt, fault in enumerate(("spin", "oom"), 2):
            (tmp_path / fault).touch()
            hook.first("restarted", attempt=attempt)
            before, _mark, after = log.read_text().partition(f"attempt {attempt} ---")
            assert f"starting from {re.findall(r'saved ([0-9]+)', before)[-1]}\n" in after
        wait_for(lambda: len(hook.events) == 4)

    assert hook.names() == ["stalled", "restarted", "crashed", "restarted"]
    assert "OutOfMemoryError" in hook.first("crashed")["cause"]
    (evidence,) = (path.read_text() for path in tmp_path.glob("state/train/gpu/runs/*/evidence-1.txt"))
    print(evidence.partition("== Processes")[2][:400], evidence[-700:])
    assert re.search(r"0, 100 %, [\d.]+ W", evidence) and "in spinning_kernel" in evidence
    play("status")
