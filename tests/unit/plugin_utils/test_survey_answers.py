"""Answers to the questions of AWX that have several lines."""

import pytest

from plugins.module_utils._base._errors import OpsError
from plugins.plugin_utils._settings._variables import Settings


@pytest.mark.parametrize(
    ("answer", "env"),
    [
        ("A=1\r\nB=two words\r\n", {"A": "1", "B": "two words"}),
        ("B=it's --lr=3", {"B": "it's --lr=3"}),
        ("A=1 C='x y'\n\nB=two words", {"A": "1", "C": "x y", "B": "two words"}),
        ("A='two\nlines'", {"A": "two\nlines"}),
    ],
)
def test_a_value_on_a_line_of_its_own_may_have_spaces(answer, env):
    assert Settings({"launch_env_extra": answer}.get).env == env


@pytest.mark.parametrize("answer", ["A=1 B=two words", "A=1\nwords", "A='open"])
def test_a_line_that_can_be_read_in_two_ways_is_refused(answer):
    with pytest.raises(OpsError, match="launch_env_extra"):
        Settings({"launch_env_extra": answer}.get).sealed_env()


def test_variants_may_be_block_yaml():
    answer = "small:\n  args: --batch 32\nfast:\n  env:\n    LR: 0.1\n"
    assert Settings({"sweep_variants": answer}.get)["sweep_variants"] == {
        "small": {"args": ["--batch", "32"], "env": {}},
        "fast": {"args": [], "env": {"LR": "0.1"}},
    }
