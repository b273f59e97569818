# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""One host's variables, read by the table of settings, and the checks that span several."""

from __future__ import annotations

import difflib
import functools
import os
import re
from typing import Any, Callable, Iterable

from ...module_utils._base._errors import OpsError
from ...module_utils._base._redaction import seal
from ...module_utils._base._setting_row import CONTROLLER_PATH, GPUS, JOB_NAME, JOB_NAMES, NAME, NAMES_OR_NONE, Setting
from ...module_utils._base._settings import SETTINGS, options_of
from ...module_utils._process import _patterns
from ...module_utils._shm import _shm_globs
from .._base._ansible_core import raw_words
from . import _values as read

HOOKS = tuple(name for name, row in SETTINGS.items() if row.form is CONTROLLER_PATH and "pivot" in row.readers)
_APART = {"wait", "diff", "exec", "fetch", "push", "prune"}
_CHECKED_IN_STAGE = tuple(name for name, row in SETTINGS.items() if not row.readers <= _APART)
"""An inventory may have a wait_timeout of its own, which must not keep its job from restarting."""
_MAY_BE_EMPTY = (GPUS, JOB_NAMES, NAMES_OR_NONE)
"""The forms for which ``[]`` is a value, none at all, rather than a way to unset the variable."""
_ANSIBLES_OWN = ("ansible_", "inventory_", "role_", "group", "play", "hostvars", "_")
RESULTS = ("deploy_result", "stop_result", "launch_result", "status_result", "pivot_summary")
_COMMENT = re.compile(r"\s[#;] [^'\"]*$")
_INTERPRETER = re.compile(r"python[\d.]*|pypy[\d.]*|(ba|da|z)?sh|torchrun|accelerate|deepspeed|uv|env|nohup")


class Settings:
    """One host's variables, each read on first use, so that a stop does not depend on the launch's."""

    def __init__(self, lookup: Callable[[str], Any], lasting: Settings | None = None) -> None:
        self._lasting = lasting or self
        """The same without this command's extra variables."""
        self.typed = functools.cache(lookup)
        """Gives a variable as the user wrote it."""
        self._values: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            try:
                self._values[name] = _converted(SETTINGS[name], read.plain(self.typed(name)))
            except (ValueError, OpsError) as error:
                raise OpsError(f"{name}: {error}") from None
        return self._values[name]

    def read_by(self, *readers: str) -> dict[str, Any]:
        """For the tasks of these roles and verbs. Unset is the empty text, as not every core passes a null on."""
        names = [name for name, row in SETTINGS.items() if row.readers.intersection(readers) and not row.secret]
        return {name: "" if self[name] is None else self[name] for name in names}

    def options_of(self, module: str) -> dict[str, Any]:
        return {option: self[row.name] for option, row in options_of(module).items()}

    def required(self, name: str) -> Any:
        if not self[name]:
            raise OpsError(f"{name} is not set for this host")
        return self[name]

    @property
    def env(self) -> dict[str, str]:
        merged = {**self["launch_env"], **self["launch_env_extra"]}
        env = {name: value for name, value in merged.items() if value is not None}
        gpus = self["job_gpus"]
        if gpus is not None and env.get("CUDA_VISIBLE_DEVICES", ",".join(gpus)) != ",".join(gpus):
            raise OpsError("launch_env: CUDA_VISIBLE_DEVICES differs from job_gpus, which sets it: keep job_gpus alone")
        if re.search(r"\$\{?PATH\b", env.get("PATH", "")):
            raise OpsError("launch_env: PATH: values are not expanded. Set job_python, or export it in launch_command")
        return env

    @property
    def lasting_stop_grace(self) -> float:
        """For a new run. -e stop_grace=0 is for being rid of the old one, and must not cost this one its save."""
        return float(max(self["stop_grace"], self._lasting["stop_grace"]))

    def check_whole_words(self) -> None:
        if raw_words(self.typed):
            raise OpsError("-e cut a value at its first space: write -e \"name='two words'\", or use JSON")

    def check_stop(self) -> None:
        """Refuse patterns that would take too much."""
        try:
            _patterns.validate(self["stop_programs"], self["stop_regexes"])
        except OpsError as error:
            raise OpsError(f"stop_programs or stop_regexes: {error}") from None
        try:
            _shm_globs.patterns(self["stop_shm_patterns"], self["stop_shm_path"])
        except OpsError as error:
            raise OpsError(f"stop_shm_patterns: {error}") from None

    def check_launch(self) -> None:
        command = self["launch_command"] or ""
        words = command.split() if isinstance(command, str) else command
        if len(words) == 1 and _INTERPRETER.fullmatch(os.path.basename(words[0])) and not self["launch_args"]:
            raise OpsError(
                f"launch_command is only {words[0]!r}. -e cuts a value at its first space: "
                f"write -e \"launch_command='{words[0]} ...'\", or use JSON"
            )
        self.sealed_env()

    def sealed_env(self) -> str | None:
        return seal(self.env)

    def with_variant(self, label: str) -> Settings:
        """As they are for one of ``sweep_variants``, whose arguments and environment come on top of the job's."""
        variant = self["sweep_variants"][label]
        own = {
            "launch_label": label,
            "launch_args": [*self["launch_args"], *variant["args"]],
            "launch_env_extra": {**self["launch_env_extra"], **variant["env"]},
        }
        settings = Settings(lambda name: own[name] if name in own else self.typed(name), self._lasting)
        try:
            settings.check_launch()
        except OpsError as error:
            raise OpsError(f"the variant {label}: {error}") from None
        return settings

    def variant_options(self, label: str) -> dict[str, Any]:
        """What job_check and job_start take otherwise for it. No task has these, since ``env`` may be secret."""
        settings = self.with_variant(label)
        return {"label": label, "args": settings["launch_args"], "env": settings.sealed_env()}

    def check_all(self) -> list[str]:
        """Read every variable, so that none can fail after the stop. Returns warnings."""
        for name in _CHECKED_IN_STAGE:
            self[name]
        self.check_launch()
        self.check_whole_words()
        warnings = [slip for name in _CHECKED_IN_STAGE if (slip := _slip(name, self.typed(name)))]
        command = self["launch_command"] if isinstance(self["launch_command"], str) else ""
        if self["launch_args"] and re.search(r"\s\|\s|&$", command) and "$@" not in command:
            warnings.append(
                'launch_args go to the very end of launch_command, past its | or &. Write "$@" where they belong'
            )
        return warnings


def _converted(row: Setting, value: Any) -> Any:
    if read.is_blank(value) or (read.is_cleared(value) and row.form not in _MAY_BE_EMPTY):
        return float(row.default) if row.form.type == "float" and row.default is not None else row.default
    if read.is_cleared(value) and row.form is NAMES_OR_NONE:
        return []
    return read.chosen(value, row.form.choices) if row.form.choices else getattr(read, row.form.reader)(value)


def _slip(name: str, typed: Any) -> str | None:
    """A warning for a value that the inventory's parser may have read otherwise than it was meant."""
    if isinstance(typed, float) and SETTINGS[name].form in (NAME, JOB_NAME):
        return f"{name} was read as the number {typed}, which may not be how it was spelt: put it in quotes"
    if isinstance(typed, str) and _COMMENT.search(typed) and not name.endswith("_command"):
        return f"{name} ends in what looks like a comment, but INI counts it as part of the value: give it its own line"
    return None


def misspelt(names: Iterable[str]) -> list[str]:
    """A warning for each variable that is nearly one of ours."""
    return [
        f"{name} is not a variable of dflash.ops, and has no effect. Did you mean {near}?"
        for name in sorted(set(map(str, names)) - {*SETTINGS, *RESULTS})
        if not name.startswith(_ANSIBLES_OWN)
        for near in difflib.get_close_matches(name.lower(), SETTINGS, 1, _likeness(name))
    ]


def _likeness(name: str) -> float:
    """How near a name must come to count as a slip. Other roles have job_ and logs_ variables too."""
    if name.startswith(("stop_", "deploy_", "launch_")):
        return 0.7
    ours = ("job_", "guard_", "heal_", "pivot_", "rollback_", "trial_", "sweep_", "logs_", "history_")
    return 0.8 if name.startswith(ours) else 0.9
