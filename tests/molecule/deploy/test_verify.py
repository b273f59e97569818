from molecule_checks import alive, shared_memory


def test_one_release_has_the_code_and_its_shared_folder(host):
    [script] = host.check_output("ls ~/dflash-ops/train/*/releases/*/train.py").split()
    assert "The new job" in host.check_output("cat %s", script)
    assert "/releases/" not in host.check_output("realpath -e %s", script.replace("train.py", "checkpoints"))


def test_the_old_job_is_untouched(host):
    assert alive(host) == {"old", "bystander"}
    assert shared_memory(host) == {"dflash_shard_0", "other"}
