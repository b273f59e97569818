# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: job_info
short_description: Report on a job's runs
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - Describes the runs of a job on this inventory host, with the ends of their logs and their metrics on request.
  - It changes and creates nothing, and does not fail because a job has crashed.
  - Where a job has printed a value of its environment, the result has C(<NAME>) in its place.
extends_documentation_fragment:
  - dflash.ops.attributes
  - dflash.ops.options.job_info
"""

EXAMPLES = r"""
- name: Read the trainer's state
  dflash.ops.job_info:
    name: train
    status: true
  register: train

- name: Read the throughput of the last two runs
  dflash.ops.job_info:
    name: train
    runs: 2
    metrics:
      tok_s: tok/s=([0-9.]+)
  register: laps
"""

RETURN = r"""
runs:
  description:
    - The runs, newest first. One whose record cannot be read is left out, with a warning.
    - The C(run) that other modules return has the fields from C(job) to C(guard).
  returned: success
  type: list
  elements: dict
  contains:
    job:
      description: The job's name.
      type: str
    id:
      description: The run's id, which all hosts that were started together share.
      type: str
      sample: 20260314-091502-1234f
    state:
      description:
        - V(starting) until its ready checks hold, and then V(running).
        - V(finished) if it ended by itself with status 0, and V(stopped) if it ended after a stop.
        - V(crashed) if its main process failed or was killed, even if workers linger.
        - V(lost) if it is gone with no exit status, as after a reboot.
      type: str
    stopping:
      description: Whether it has been told to stop and is still there.
      type: bool
    good:
      description: Whether it was confirmed as ready, which makes it a run that a rollback can go back to.
      type: bool
    failure:
      description: Why the wait for it failed on this host, or null.
      type: str
    cause:
      description: For a run that crashed, the cause in one line, as far as its log tells. Otherwise null.
      type: str
      version_added: 1.1.0
    label:
      description: Its label, which may be empty.
      type: str
    release:
      description: The name of its release, or null for a job with no code.
      type: str
    command:
      description: Its command and arguments, cut to 300 characters.
      type: str
    pid:
      description: The pid that its main process has or had, or null if that never started.
      type: int
    process_count:
      description: How many of its processes are alive, without the supervisor.
      type: int
    exit:
      description: How its main process ended. Null while it runs, and if that is not known.
      type: str
      sample: signal SIGKILL
    started_at:
      description: When it started, in seconds since the epoch by the host's clock.
      type: float
    seconds:
      description: How long it has run, or ran. For a lost run, until its log was last written.
      type: float
    log:
      description: The path of its log.
      type: str
    origin:
      description:
        - C(commit) and C(dirty) describe the git checkout that its code came from, and are null if there was none.
        - The roles add C(user), C(awx_job), and C(by), which is V(pivot), V(launch), V(rollback), V(resume), V(heal),
          V(trial), V(sweep), V(automatic rollback) or V(role).
      type: dict
    restored_from:
      description: The id of the run that it brings back, or null.
      type: str
    stopped_by:
      description:
        - Who has told it to stop, or null. V(user) stands for any play but C(heal.yml), which is V(heal).
        - Its guard is V(guard) if it stopped the run for good, and V(restart) if it meant to start it again.
      type: str
      version_added: 1.1.0
    guard:
      description:
        - Null if it has never had a guard.
        - C(state) is V(waiting) for the run to be good, V(watching), V(restarting), V(gave up), V(down), V(ended) or
          V(off). C(why) says why it is down or gave up.
        - C(alarm) is null, or has the C(kind) V(stalled) or V(unhealthy), a C(reason) and the path of its C(evidence).
        - Its C(excerpt) has the main lines of that evidence.
        - C(action) is what the guard does about an alarm, and C(has_progressed) whether it has seen progress here.
        - C(attempts) lists the last 50 that ended badly, each with C(number), C(started_at), C(seconds) and C(cause).
        - C(undelivered) lists the notifications whose latest delivery failed.
      type: dict
      version_added: 1.1.0
    waiting_for:
      description: What a starting run has yet to do, or null.
      type: str
    log_bytes:
      description: The size of its log, or null if that is gone.
      type: int
    log_age_seconds:
      description: The time since its log was last written, or null if that is gone.
      type: float
    ready_seconds:
      description: The time from its start until a play saw it ready, or null.
      type: float
      version_added: 1.1.0
    files:
      description:
        - The files that it wrote in the working folder, or null if there are none.
        - C(path) is where they are now, and C(bytes) their size. Unless C(whole), more were left uncounted.
      type: dict
      version_added: 2.0.0
    verdict:
      description: What a trial found, or null.
      type: str
      version_added: 1.1.0
    comparison:
      description: What the verdict rests on, or null. It has C(metric), C(value), C(against), C(baseline),
        C(within_noise) and C(failed_hold).
      type: dict
      version_added: 2.0.0
    resumed:
      description: Whether it went on from an earlier run's files, and so did not begin at the start.
      type: bool
      version_added: 2.0.0
    step:
      description: The last step in its log, or null.
      returned: with C(metrics)
      type: int
      version_added: 2.0.0
    names_cut:
      description: Whether its log has more than 100 names, so that some metrics are left out.
      returned: with C(metrics)
      type: bool
      version_added: 2.0.0
    setup:
      description: Like C(variant), but whatever the label.
      type: int
      version_added: 1.1.0
    stamp:
      description: Changes whenever its metrics may have. See O(known).
      returned: with O(metrics), if the log can be read
      type: str
      version_added: 1.1.0
    variant:
      description: Within one result, runs of the same code, command, environment, GPUs and label share this number.
      type: int
    replaced:
      description: The runs that were stopped to make way for it, each with C(job) and C(id).
      type: list
      elements: dict
    tail:
      description: The last lines of its log, without control characters.
      returned: with O(lines)
      type: list
      elements: str
    tail_times:
      description: When each of those lines was written, to about a second. Null for a run of an older release.
      returned: with O(lines)
      type: list
      elements: float
      version_added: 2.0.0
    matches:
      description: How many lines of the whole log match O(grep). Null without it.
      returned: with O(lines)
      type: int
      version_added: 2.0.0
    metrics:
      description:
        - For each metric that occurs in the log, C(last), C(median), C(count), C(skipped), C(series), C(kind)
          and C(unit).
        - C(count) is of finite numbers, and C(skipped) of other matches. C(last) may be text such as V(nan) or V(inf).
        - The median is exact up to 100,000 values, or 10,000 without a regex, and beyond that comes from a sample.
        - C(series) has up to 256 evenly spaced pairs of a value's position and the value.
        - C(error) is there if the regex was given up as too slow.
        - C(windows) has pairs of a position and the typical value from the end of O(warmup) up to it, and
          C(typical) is that of all. For a rate or duration it is total work over total time, and otherwise the median.
      returned: with O(metrics) or O(find), if the log can be read and its stamp is not O(known)
      type: dict
status:
  description: How the job and its host stand now.
  returned: with O(status)
  type: dict
  contains:
    state:
      description:
        - The current run's state, V(never ran), or V(unknown) if its records cannot be used.
        - A guarded run may also be V(restarting), V(stalled) or V(unhealthy).
      type: str
    error:
      description: Why the state is unknown, or null.
      type: str
    run:
      description: The current run, with the fields of RV(runs) up to C(log_age_seconds), or null.
      type: dict
    last_line:
      description: The last line of its log.
      type: str
    progress:
      description:
        - From the start, the end and samples of its log. Null if there is none.
        - C(step), C(total), C(speed) in steps a second and C(seconds_left), each of which may be null.
        - C(metrics) has each metric's C(last) value, C(unit) and C(kind), and the C(count) of those that were read.
      type: dict
      version_added: 2.0.0
    traceback:
      description: For a crashed or lost run, the lines in the last 4 MiB of its log that show the cause.
      type: list
      elements: str
    lingering:
      description: Up to 50 processes of the job that are not part of a live current run, as C(pid), C(user) and
        C(command), which here is only the program's name.
      type: list
      elements: dict
    spares:
      description: Those that wait for a warm start, as C(program), C(pid), C(mib), and C(state), which is
        V(importing) or V(ready).
      type: list
      elements: dict
      version_added: 2.0.0
    on_trial:
      description: Whether a trial or sweep has stopped the job, and has not yet kept a run or brought the old one back.
      type: bool
    hand_started:
      description: Up to 50 topmost processes that match O(programs) or O(regexes), as C(pid), C(user) and C(command).
      type: list
      elements: dict
    all_jobs:
      description: With O(all), every live job on the machine, with C(job), C(run), C(label), C(user), C(started_by),
        C(project), C(gpus), C(seconds), C(step) and C(total).
      type: list
      elements: dict
    other_holders:
      description: With O(all), what else holds a GPU, as C(gpu), C(used_mib), C(pid), C(user) and C(command).
      type: list
      elements: dict
    gpus:
      description: Each GPU's C(index), C(uuid), C(name), C(used_mib), C(total_mib) and C(utilization). Null, with a
        warning, if they cannot be read.
      type: list
      elements: dict
    shm:
      description: C(available_bytes) and C(total_bytes) of shared memory. Null, with a warning, if it cannot be read.
      type: dict
clock:
  description: The host's time, in seconds since the epoch, so that hosts whose clocks disagree can be compared.
  returned: success
  type: float
  version_added: 1.1.0
hints:
  description: The task's warnings, as data.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import _boundary, _options
from ..module_utils._run import _reporting


def main() -> None:
    module = AnsibleModule(argument_spec=_options.spec("job_info"), supports_check_mode=True)
    _boundary.finish(module, _reporting.report)


if __name__ == "__main__":
    main()
