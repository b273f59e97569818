"""What status says of a run's numbers and files."""

from datetime import datetime

from plugins.plugin_utils._reports import _status_report

FILES = {"path": "/srv/train/work", "bytes": 3 << 20, "whole": True}


def status(state, **progress):
    run = {"id": "1", "state": state, "good": True, "started_at": 1.8e9, "seconds": 60, "files": FILES, "log_bytes": 9}
    run.update(dict.fromkeys(("stopping", "failure", "guard", "exit")))
    metrics = {"lr": (3e-4, "", "other"), "time": (0.12, "s", "duration"), "loss": ("nan", "", "loss")}
    progress["metrics"] = {
        name: dict(zip(("last", "unit", "kind"), each, strict=True), count=5) for name, each in metrics.items()
    }
    reading = {"job": "train", "state": state, "run": run, "progress": progress, "traceback": []}
    return _status_report.present({"a": reading}, False)


def test_a_running_job_has_its_step_rate_time_left_metrics_and_files():
    report = status("running", step=400, total=1000, speed=2.5, seconds_left=240)
    assert [report.rows[0][key] for key in ("STEP", "STEPS/S", "LEFT")] == ["400/1000", "2.5", "4 min 00 s"]
    assert report.notes[1:] == [
        "a: latest: time 0.12 s, loss nan, lr 0.0003",
        "a: its files are in /srv/train/work (3.0 MiB)",
    ]
    assert report.data["hosts"]["a"]["files"] == FILES


def test_a_crash_has_its_time_of_day_and_its_step():
    assert f"a: it ended at {datetime.fromtimestamp(1.8e9 + 60)}, at step 142" in status("crashed", step=142).notes
