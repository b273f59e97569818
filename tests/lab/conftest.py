import shutil

import pytest
from support import require

from lab import Lab


@pytest.fixture
def lab():
    require(shutil.which("sshd", path="/usr/sbin"), "openssh-server is not installed")
    with Lab() as lab:
        yield lab
