# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a row in the table of settings holds."""

from __future__ import annotations

from typing import Any, NamedTuple


class Form(NamedTuple):
    """What a value looks like."""

    reader: str
    """The function of ``plugin_utils/_settings/_values.py`` that converts what the user typed."""
    takes: str
    """In the manual's words."""
    type: str = "str"
    """In a module's argument spec."""
    choices: tuple[str, ...] = ()


def one_of(*choices: str) -> Form:
    return Form("word", " or ".join(f"`{choice}`" for choice in choices), choices=choices)


TEXT = Form("word", "text")
NAME = Form("word", "name")
JOB_NAME = Form("job_name", "name")
BASH = Form("word", "bash")
REGEX = Form("regex", "regex")
URL = Form("url", "URL")
SIGNAL = Form("signal", "signal")
HOST_PATTERN = Form("host_pattern", "host pattern")
HOST_PATH = Form("word", "host path")
HOST_PROGRAM = Form("word", "host path", "path")
FOLDER = Form("path", "path")
CONTROLLER_PATH = Form("word", "controller path")
OUTPUT_PATH = Form("word", "path")
BOOLEAN = Form("boolean", "boolean", "bool")
COUNT = Form("count", "number", "int")
AT_LEAST_ONE = Form("at_least_one", "number", "int")
PORT = Form("port", "number", "int")
SECONDS = Form("seconds", "seconds", "float")
DAYS = Form("days", "days, or `12h`", "float")
PERCENT = Form("seconds", "percent", "float")
GIB = Form("seconds", "GiB", "float")
NAMES = Form("names", "list", "list")
NAMES_OR_NONE = Form("names", "list, or `[]` for none", "list")
JOB_NAMES = Form("job_names", "list", "list")
ONE_OR_TWO = Form("one_or_two", "list", "list")
LINES = Form("lines", "lines", "list")
REGEXES = Form("regexes", "lines", "list")
ARGUMENTS = Form("arguments", "text or list", "list")
PATH_MAPPING = Form("text_mapping", "mapping", "dict")
REGEX_MAPPING = Form("regex_mapping", "mapping", "dict")
LIMITS = Form("limits", "mapping", "dict")
VARIANTS = Form("variants", "mapping", "dict")
ENVIRONMENT = Form("environment", "mapping", "raw")
SHARED_PATHS = Form("shared_paths", "list or mapping", "raw")
COMMAND = Form("command", "bash or list", "raw")
GPUS = Form("gpus", "GPUs", "raw")


class Setting(NamedTuple):
    name: str
    form: Form
    about: str
    default: Any = None
    unset: str = ""
    """What holds without it, where that is no plain value."""
    more: str = ""
    """Rules for rare cases, which only ansible-doc shows."""
    also_read_by: str = ""
    """Roles and verbs, besides the one that its name begins with."""
    modules: str = ""
    """Those that take it as an option. That drops the first word, unless it is named as in ``shm_clean:path``."""
    secret: bool = False
    """No task takes it as an option, and no message quotes it."""
    recorded: bool = False
    """A run that is started again has its own value, not today's."""
    restarts: bool = False
    """It is recorded, and a change restarts the job."""

    @property
    def readers(self) -> set[str]:
        """The role deploy checks the settings of the stop and the launch, so that a mistake stops nothing."""
        own = self.name.partition("_")[0]
        return {own, *self.also_read_by.split(), *(["deploy"] if own in ("stop", "launch") else [])}

    @property
    def options(self) -> dict[str, str]:
        """Its name in each module that takes it."""
        named = (each.partition(":") for each in self.modules.split())
        return {module: option or self.name.partition("_")[2] for module, _colon, option in named}
