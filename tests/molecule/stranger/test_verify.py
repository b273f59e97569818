from molecule_checks import alive, running


def test_both_jobs_run_and_the_second_got_nothing_of_the_first(host):
    serve, train = running(host, "serve"), running(host, "train")
    assert (serve["args"], train["args"]) == (["--port", "8000"], [])
    assert (serve["env"]["MODEL"], train["env"].get("MODEL")) == ("large", None)
    assert (serve["env"]["CUDA_VISIBLE_DEVICES"], train["env"]["CUDA_VISIBLE_DEVICES"]) == ("0", "1")
    assert "/dflash-ops/serve/" in serve["file"]
    assert "/dflash-ops/train/" in train["file"]


def test_only_the_first_has_the_label(host):
    [labelled] = host.check_output("ls ~/dflash-ops/*/*/logs/*nightly*").split()
    assert "/dflash-ops/serve/" in labelled


def test_only_the_old_job_is_gone(host):
    assert alive(host) == {"bystander"}
