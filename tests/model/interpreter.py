"""Runs the collection's own playbooks and action plugins in this process, as the linear strategy does with one fork."""

import functools
import importlib
import itertools
from types import SimpleNamespace
from unittest import mock

import jinja2
import yaml
from support import ROOT

from plugins.lookup import still_waiting
from plugins.module_utils._base._options import MODULES

_JINJA = jinja2.Environment(undefined=jinja2.ChainableUndefined)
_PLAYS = itertools.count()


class _EndOfPlay(Exception):
    pass


@functools.cache
def _load(path):
    return yaml.safe_load(path.read_text())


@functools.cache
def _expression(text):
    return _JINJA.compile_expression(text, undefined_to_none=False)


def _template(value, variables):
    if isinstance(value, dict):
        return {key: _template(item, variables) for key, item in value.items()}
    if isinstance(value, str) and value.startswith("{{"):
        return _expression(value[2:-2])(**variables)
    return value


@functools.cache
def _action_class(name):
    """The real action, with plain values in place of what ansible-core would give it."""
    with mock.patch("plugins.plugin_utils._base._workers.prepare"):
        real = importlib.import_module(f"plugins.action.{'job_call' if name in MODULES else name}").ActionModule

    class Action(real):
        task = play_id = extra_variables = None
        task_id, pipelining = "task", True
        connection = SimpleNamespace(transport="local", has_pipelining=True, become=None, get_option={}.__getitem__)

        def __init__(self, play, host, variables, options):
            self.variables, self.facts, self.variables_of = variables, {}, play.variables_of
            self.play_id, self.extra_variables = play.id, {}
            flags = {"check_mode": False, "no_log": False, "timeout": 1, "throttle": 0, "async_val": 0}
            self.task = SimpleNamespace(action=name, args=options, **flags)

        def template(self, value, variables):
            return value

        def python(self, variables):
            return "python3"

    return Action


class Play:
    def __init__(self, everyone, hosts, variables, of_hosts):
        self.id = str(next(_PLAYS))
        self._hosts, self._of_hosts = hosts, of_hosts
        self._summary = None
        self._registered = {host: {} for host in everyone}
        lists = dict.fromkeys(("ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch"), hosts)
        self._variables = {**variables, **lists, "groups": {"all": everyone}, "ansible_forks": 1, "__order": {}}

    def run(self, playbook):
        """Returns whether every host succeeded, and the summary."""
        try:
            failed = self._run_all(
                _load(ROOT / f"playbooks/{playbook}.yml")[0]["tasks"], self._hosts, [], ROOT / "playbooks"
            )
        except _EndOfPlay:
            failed = []
        refusal = self._registered[self._hosts[0]].get("__plan", {}).get("msg")
        return not failed, {"text": refusal} if refusal else self._summary

    def variables_of(self, host, parents=()):
        variables = {
            **self._variables,
            **self._of_hosts.get(host, {}),
            **self._registered[host],
            "inventory_hostname": host,
        }
        variables["lookup"] = lambda _name, term: still_waiting.LookupModule().run([term], variables)[0]
        for name, value in (pair for task in parents for pair in task.get("vars", {}).items()):
            variables[name] = _template(value, variables)
        return variables

    def _is_due(self, host, parents):
        variables = self.variables_of(host, parents)
        return all(_expression(task["when"])(**variables) for task in parents if "when" in task)

    def _run_all(self, tasks, hosts, parents, folder):
        """Returns the hosts that failed."""
        failed = []
        for task in tasks:
            if active := [host for host in hosts if host not in failed]:
                failed += self._run(task, active, [*parents, task], folder)
        return failed

    def _run(self, task, hosts, parents, folder):
        if "block" in task:
            failed = self._run_all(task["block"], hosts, parents, folder)
            return self._run_all(task["rescue"], failed, parents, folder)
        (name, options), *_ = ((key.rpartition(".")[2], value) for key, value in task.items() if "." in key)
        if name == "import_role":
            path = ROOT / f"roles/{options['name'].rpartition('.')[2]}/tasks/{options['tasks_from']}"
            return self._run_all(_load(path), hosts, parents, path.parent)
        if name == "import_tasks":
            return self._run_all(_load(folder / options), hosts, parents, (folder / options).parent)
        due = [host for host in hosts[: 1 if task.get("run_once") else None] if self._is_due(host, parents)]
        if name == "include_tasks" and due:
            return self._include(task, due, parents[:-1], folder / options)
        if name == "meta" and due:
            raise _EndOfPlay
        return [host for host in due if self._fails(name, options or {}, host, parents)]

    def _include(self, task, hosts, parents, path):
        failed = []
        control = task.get("loop_control", {})
        for index, item in enumerate(_template(task.get("loop", [None]), self.variables_of(hosts[0], parents))):
            loop = {control.get("loop_var", "item"): item, control.get("index_var", "__unused"): index}
            inherited = [*parents, {"vars": {**task.get("vars", {}), **loop}}]
            failed += self._run_all(_load(path), [host for host in hosts if host not in failed], inherited, path.parent)
        return failed

    def _fails(self, name, options, host, parents):
        task, variables = parents[-1], self.variables_of(host, parents)
        given = _template(options, variables)
        result = _action_class(name)(self, host, variables, given).outcome()
        self._summary = result.get("summary", self._summary)
        for each in self._hosts if task.get("run_once") else [host]:
            self._registered[each][task.get("register", "__unused")] = result
        if result.get("failed"):
            self._registered[host]["ansible_failed_result"] = result
        return result.get("failed") or result.get("unreachable")
