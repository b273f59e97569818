from molecule_checks import alive, shared_memory


def test_the_old_job_is_gone_and_the_bystander_lives(host):
    assert alive(host) == {"bystander"}


def test_only_the_shard_is_gone(host):
    assert shared_memory(host) == {"other"}


def test_the_gpus_are_empty(host):
    assert host.check_output("nvidia-smi --query-gpu=memory.used --format=csv,noheader,nounits").split() == ["0", "0"]
