import shutil

import pytest
from support import require

from lab import Lab


@pytest.fixture
def lab():
    for program in ("/usr/sbin/sshd", "ssh", "sudo", "pkill"):
        require(shutil.which(program), f"{program} is not installed")
    with Lab() as lab:
        yield lab
