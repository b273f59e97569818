"""What each kind of test needs from the machine."""

import os
from pathlib import Path

import pytest
from hypothesis import settings
from support import require

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if Path(__file__).parent / "unit" not in item.path.parents:
        isolated = os.environ.get("DFLASH_TESTS_ISOLATED") == "1"
        require(isolated, "it matches processes by pattern, so it runs only under tests/isolate, as root")


pytest.register_assert_rewrite("lab")
