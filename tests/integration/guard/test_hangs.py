"""Jobs that hang, under a guard whose clock the test turns."""

from types import SimpleNamespace

import pytest
from support import wait_for

from plugins.module_utils._guard import _cycle, _events

HANGS = "echo ready; {}; exec sleep 600"
STALL = {"guard_progress": r"step=(\d+)", "guard_stall": 600}


class Watch:
    """Each tick counts as ten seconds."""

    def __init__(self, job, monkeypatch):
        self.now, self.events, self.heartbeats = 0, [], []
        monkeypatch.setattr(_cycle, "time", SimpleNamespace(time=_cycle.time.time, monotonic=lambda: self.now))
        monkeypatch.setattr(_events, "dispatch", self._note)
        self.guard = _cycle.Guard(job.run)

    def _note(self, _run, orders):
        for order in orders:
            self.events.append(order["event"]["event"]) if order["event"] else self.heartbeats.append(self.now)

    def tick(self):
        self.now += 10
        return self.guard.tick()

    def until(self, seconds):
        while self.now < seconds:
            assert self.tick()
        return [event for event in self.events if event != "disk_low"]


def test_a_job_that_always_hangs_uses_up_its_restarts(night, monkeypatch):
    variables = {**STALL, "guard_action": "restart", "guard_restarts": 1}
    job = night().start_script(HANGS.format("echo step=1"), {"confirm": False}, **variables)
    wait_for(lambda: "step=1" in job.log)
    watch = Watch(job, monkeypatch)

    wait_for(lambda: not watch.tick() or watch.events.count("restarted") > 1)

    assert watch.until(0) == ["stalled", "restarted", "stalled", "gave_up"]


@pytest.mark.parametrize(
    ("rank", "in_wave", "wave_size", "hosts", "is_judged"),
    [(0, 0, 1, 1, True), (0, 0, 2, 2, True), (1, 1, 2, 2, False), (0, 0, 1, 3, False), (1, 0, 2, 3, True)],
)
def test_a_hang_before_the_first_step_is_a_stall_but_not_on_a_silent_rank(
    night, monkeypatch, rank, in_wave, wave_size, hosts, is_judged
):
    ranks = {"RANK": rank, "GROUP_RANK": in_wave, "GROUP_HOST_COUNT": wave_size, "HOST_COUNT": hosts}
    options = {"ranks": {f"DFLASH_{name}": str(value) for name, value in ranks.items()}}
    variables = {**STALL, "guard_heartbeat_url": "http://127.0.0.1:9/", "guard_action": "stop"}
    job = night().start_script(HANGS.format(":"), {**options, "confirm": False, "ready_timeout": 900}, **variables)
    watch = Watch(job, monkeypatch)

    assert watch.until(890) == []
    assert watch.until(900) == ["stalled"] * is_judged

    if hosts == 1:
        wait_for(lambda: not watch.tick())
    else:
        watch.until(1100)
    assert (max(watch.heartbeats) < 900, job.seen()["state"]) == (is_judged, "stopped" if hosts == 1 else "running")
