# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Each module's options, as ``dflash.ops.options.<module>``. They are made from the spec that checks them."""

from __future__ import annotations

import json
import re

from ..module_utils._base import _options
from ..module_utils._base._settings import options_of


def _fragment(module: str) -> str:
    rows, options = options_of(module), _options.documented(module)
    names = {**{name: name for name in options}, **{row.name: name for name, row in rows.items()}}

    def markup(quoted: re.Match[str]) -> str:
        """A variable goes by the name of its option here."""
        return (
            f"O({names[quoted[1]]})" if quoted[1] in names else "V({})".format(re.sub(r"([\\)])", r"\\\1", quoted[1]))
        )

    for name, option in options.items():
        unset = rows[name].unset if name in rows and "default" not in option else ""
        option["description"] = re.sub(
            "`([^`]*)`", markup, option["description"] + (unset and f" Without it: {unset}.")
        )
        option.pop("no_log", None)
    return json.dumps({"options": options})


class ModuleDocFragment:
    DOCUMENTATION = "options: {}"


for _module in _options.MODULES:
    setattr(ModuleDocFragment, _module.upper(), _fragment(_module))
