# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the job's hosts, and then decides what each does next. Its task runs once."""

from __future__ import annotations

from typing import Any

from ..module_utils._base._errors import OpsError
from ..plugin_utils._calls._action import Action
from ..plugin_utils._fleet._verbs import VERBS, Verb
from ..plugin_utils._play import _planning, _summary_json
from ..plugin_utils._play._gates import Fleet


class ActionModule(Action):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        if "begins" in options:
            return self._begin(VERBS[options["begins"]])
        fleet = Fleet(self)
        if fleet.plan.verb.judges:
            from ..plugin_utils._play._trial_gates import TrialGates  # A pivot does not need it.

            fleet = TrialGates(self)
        elif fleet.plan.verb.unattended:
            from ..plugin_utils._play._heal_gates import HealGates

            fleet = HealGates(self)
        elif fleet.plan.verb.queues:
            from ..plugin_utils._play._submit_gates import SubmitGates

            fleet = SubmitGates(self)
        orders = fleet.answer(options.get("decides"), options.get("opens"))
        return {**vars(orders), "is_over": fleet.is_over, "opens": options.get("opens") if orders.has_work else None}

    def _begin(self, verb: Verb) -> dict[str, Any]:
        try:
            _summary_json.claim(self, verb.name, map(str, self.variables["ansible_play_hosts_all"]))
            plan = _planning.begin(self, verb)
            return {
                "hosts": list(plan.jobs),
                "opens": verb.first_phase,
                **({"submits": True} if plan.verb.queues else {}),
            }
        except OpsError as error:
            _summary_json.refuse(self, verb.name, error)
            raise
