"""Jobs as AWX runs them: ansible-runner on a fresh clone, with nothing installed. No AWX server takes part."""

import configparser
import itertools
import json
import shlex

import ansible_runner
import distribution
import yaml
from support import ROOT

TEMPLATES = {
    template["name"].split()[-1]: template
    for template in yaml.safe_load((ROOT / "awx/controller.yml").read_text())["controller_templates"]
}


class Awx:
    def __init__(self, fleet, ansible=distribution.TOOLS):
        lab = fleet.lab
        self._ids = itertools.count(101)
        self._folder = lab.folder / "runner"
        self.project = self._folder / "project"
        distribution.run("git", "clone", distribution.repository(lab.folder), self.project, cwd=lab.folder)
        # A job sees only its project, so the code to deploy is in there.
        fleet.source = fleet.source.rename(self.project / "trainer")
        self._import_inventory(lab.inventory(fleet.groups, {**fleet.variables, "deploy_src": "trainer"}), ansible)
        config = configparser.ConfigParser()
        config.read(self.project / "ansible.cfg")
        collections = config["defaults"]["collections_path"]
        self._environment = {
            **lab.environment,
            "PATH": f"{ansible}:{lab.environment['PATH']}",
            "ANSIBLE_COLLECTIONS_PATH": f"{self._folder}/requirements_collections:{collections}",
            "ANSIBLE_NOCOLOR": "1",
        }

    def launch(self, template, answers=None, check=False, cancel_when=None):
        """Run a job template to its end. Every question that ``answers`` leaves out is sent blank."""
        job_id = next(self._ids)
        blanks = itertools.cycle(["", None])
        extra_vars = {question["variable"]: next(blanks) for question in TEMPLATES[template]["survey_spec"]["spec"]}
        extra_vars.update(answers or {}, awx_job_id=job_id, awx_user_name="operator")
        file = self._folder / f"extravars-{job_id}"
        file.write_text(yaml.dump(extra_vars, Dumper=_Unsafe))
        runner = ansible_runner.run(
            private_data_dir=str(self._folder),
            ident=str(job_id),
            playbook=TEMPLATES[template]["playbook"],
            cmdline=f"-e @{file}" + " --check" * check,
            forks=5,
            envvars=self._environment,
            settings={"pexpect_timeout": 0.2},
            suppress_env_files=True,
            cancel_callback=cancel_when,
        )
        return Job(job_id, runner)

    def _import_inventory(self, source, ansible):
        """AWX keeps an export of the inventory, and gives it to each job as a script."""
        listed = distribution.run(
            "ansible-inventory", "-i", source, "--list", "--export", cwd=self._folder, tools=ansible
        )
        script = self._folder / "inventory/hosts"
        script.parent.mkdir()
        script.write_text(f"#!/bin/sh\nprintf %s {shlex.quote(json.dumps(json.loads(listed)))}\n")
        script.chmod(0o755)


class Job:
    def __init__(self, job_id, runner):
        self.id = job_id
        self.status = runner.status
        with runner.stdout as stdout:
            self.output = stdout.read()
        assert "DEPRECATION WARNING" not in self.output
        stats = [event["event_data"] for event in runner.events if event["event"] == "playbook_on_stats"]
        self.artifacts = stats[0]["artifact_data"] if stats else {}

    @property
    def summary(self):
        return self.artifacts["dflash_ops_summary"]


class _Unsafe(yaml.SafeDumper):
    """AWX marks every string that a user gave, keys included."""


_Unsafe.add_representer(str, lambda dumper, text: dumper.represent_scalar("!unsafe", text))
