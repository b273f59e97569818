"""A trial's repeat of its baseline."""

from pathlib import Path

from support import run_module, wait_for


def test_a_repeat_does_not_resume_and_saves_under_a_label_of_its_own(tmp_path):
    job = {"name": "train", "state_dir": str(tmp_path), "gpus": []}

    def said(**options):
        log = Path(run_module("job_start", **job, **options)["run"]["log"])
        wait_for(lambda: run_module("job_info", **job)["runs"][0]["state"] == "finished")
        return log.read_text().split()

    assert said(run="one", label="base", command="echo $DFLASH_LABEL", resume_args=["--resume"], settle=0) == ["base"]
    assert said(run="two", from_run="one", afresh=True) == ["base.repeat-two"]
    assert said(run="three", from_run="one") == ["base", "--resume"]
