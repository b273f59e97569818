"""What the scenarios' checks ask a testinfra host. Each question is one command, as a container's are slow."""

import json


def alive(host):
    """Which of the processes that were started by hand still run."""
    return set(
        host.check_output("cd; for file in *.pid; do kill -0 $(cat $file) && echo ${file%.pid}; done; true").split()
    )


def shared_memory(host):
    return set(host.file("/dev/shm").listdir())


def running(host, name):
    """What the new job of that name was given. It must still be alive."""
    return json.loads(host.check_output(f"cd; kill -0 $(cat {name}.started) && cat {name}.json"))
