from molecule_checks import running


def test_the_staged_code_runs_as_described(host):
    job = running(host, "train")
    assert job["file"].endswith("/work/train.py")
    assert job["args"] == ["--lr", "3e-4"]
    assert (job["env"]["CUDA_VISIBLE_DEVICES"], job["env"]["DFLASH_HOST_COUNT"]) == ("0,1", "2")


def test_it_was_started_once_and_has_a_log(host):
    assert host.check_output("cat ~/dflash-ops/train/*/logs/*") == "ready"
