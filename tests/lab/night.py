"""The job of the guard's tests. It counts steps, saves each, and misbehaves while a file in its home folder says so."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

HOME = Path(os.environ.get("NIGHT") or Path.home())
CHECKPOINT = HOME / "checkpoint"


def asked(what):
    return (HOME / what).exists()


def stuck_in_a_collective():
    """Another thread logs, so that the process is asleep whenever it is looked at."""
    if asked("stick"):
        heartbeat = threading.Thread(target=repeat_the_step)
        heartbeat.start()
        heartbeat.join()


def repeat_the_step():
    while asked("stick"):
        print(f"step={step} loss=1.5")
        time.sleep(0.1)


def save_slowly():
    with open(HOME / "weights", "wb", buffering=0) as file:
        while asked("save"):
            file.seek(0)
            file.write(bytes(1 << 20))
            time.sleep(0.1)


sys.path.append("/srv/lab")
if os.environ.get("CUDA_VISIBLE_DEVICES"):
    __import__("hold").hold(1000)
step = int(CHECKPOINT.read_text()) if "--resume" in sys.argv and CHECKPOINT.exists() else 0
attempt, resumed = os.environ["DFLASH_ATTEMPT"], os.environ.get("DFLASH_RESUMED")
shard = Path(f"/dev/shm/night_{os.environ['DFLASH_JOB']}_{attempt}")
shard.touch()
subprocess.Popen(["sleep", f"60{attempt}"], start_new_session=True)
if asked("crash-at-once"):
    raise RuntimeError("broken from the start")
print(f"ready attempt={attempt} resumed={resumed} from={step}")
while not asked("finish"):
    if asked("crash"):
        (HOME / "crash").unlink()
        raise RuntimeError(f'late "$(touch pwned)" <!channel> {os.environ.get("API_TOKEN")}')
    stuck_in_a_collective()
    if asked("save"):
        save_slowly()
    step += 1
    (HOME / "draft").write_text(str(step))
    os.replace(HOME / "draft", CHECKPOINT)
    if not asked("silent"):
        print(f"step={step} loss={(HOME / 'loss').read_text() if asked('loss') else 1.5}")
    time.sleep(0.05)
subprocess.run(["pkill", "-P", str(os.getpid())], check=True)
