"""How long a GPU idles between two entries of the queue, and what the runner costs while entries run."""

import statistics
import tempfile
import time
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from local_queue import LocalQueue

from .guard import _usage
from .meter import report

SECONDS, WARM_UP = 30, 5
GAPS = 5


def _measure(waiting):
    """Idle is from an entry's last line to the next one's first. Each logs 50 lines a second."""
    with tempfile.TemporaryDirectory() as folder, LocalQueue(Path(folder), gpus=1) as job:
        events, gaps = job.events, []
        holds = [events.ask(f"hold-e{number}") for number in range(GAPS + 1)]
        job.sweep({f"e{number}": "" for number in range(min(waiting, GAPS) + 1)})
        if waiting > GAPS:
            job.play("submit", launch_label="later", submit_repeat=waiting - GAPS)
        events.await_count("start", 1)
        time.sleep(WARM_UP)
        before = _usage(job.queue.runner_pid)
        time.sleep(SECONDS)
        after = _usage(job.queue.runner_pid)
        for number, hold in enumerate(holds[:GAPS]):
            hold.unlink()
            events.await_count("start", number + 2)
            gaps.append(float(events.of("start")[-1][-1]) - float(events.of("end")[-1][-1]))
            job.play("submit", launch_label=f"e{waiting + 1 + number}")  # So that as many wait as before.
    return {
        "WAITING": waiting,
        "IDLE S, MEDIAN": statistics.median(gaps),
        "IDLE S, WORST": max(gaps),
        "% OF A CORE": (after[0] - before[0]) / SECONDS * 100,
        "MB": after[1],
    }


def cost():
    with redirect_stdout(StringIO()):  # The plays' summaries.
        rows = [_measure(2), _measure(1000)]
    report(f"The queue: {GAPS} changes of entry, and its runner over {SECONDS} s", rows)
