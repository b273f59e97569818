from molecule_checks import alive, running, shared_memory


def test_the_new_code_runs(host):
    assert running(host, "train")["file"].endswith("/work/train.py")


def test_only_the_old_job_and_its_shard_are_gone(host):
    assert alive(host) == {"bystander"}
    assert shared_memory(host) == {"other"}
