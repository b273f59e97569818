---
breaking_changes:
  - One ``guard_heartbeat_url`` on several hosts is refused, since it hides a dead host. Put
    ``{{ inventory_hostname }}`` in it.
  - A run with a ready port or URL that exits with 0 unasked has crashed. For a job that is meant to end, use
    ``launch_ready_log`` or ``launch_time_limit``.
  - A run that exits with 0 short of the total in its log was interrupted, and counts as crashed. If your job stops
    early on purpose, log ``early stop`` as it ends.
  - The playbook ``wait`` fails if the run was stopped. To accept that, read ``ending`` in its summary.
  - Status fails while a trial or sweep has the job, and after an interrupted one until ``resume``. A script that asks
    for the status beside a trial must allow for that.
  - Heal leaves a stalled job running under ``guard_action=alert``, unless one of its hosts has crashed or is lost. Set
    ``guard_action=restart`` to have stalls restarted.
minor_changes:
  - Discord, Google Chat, Teams and ntfy get events in the form that they take. A refusal quotes the answer, and
    ``Retry-After`` and the job's proxy are honoured.
  - A wait follows a run that a trial or a failed pivot brings back.
  - After an interrupted trial or sweep, ``dfops`` shows what runs on each host.
  - Status shows the evidence for an alarm.
  - The playbook ``awx/apply.yml`` can set up a training repository as the project.
  - Mappings may be block YAML, and a ``NAME=value`` on a line of its own may have spaces.
  - A stop also removes ``vllm_offload_*.mmap.N``, ``vllm_ec_*.mmap`` and ``sglang_host_pool_*.mmap``.
bugfixes:
  - Heal judges and restarts each job by itself, never stops a program that was started by hand, and reports a damaged
    record as such.
  - A job that saves and exits with 0 at a shutdown's TERM is resumed by heal.
  - A program that was started by hand on other GPUs no longer makes the guard give up.
  - A job that always hangs uses up ``guard_restarts``, and one that hangs before its first step is ``stalled``.
  - A stop or pivot no longer sends a second TERM to a job that is saving after the guard's.
  - A trial outlasts a drop of the network, and a controller that has slept.
  - A metric that hovers at its limit raises one alarm.
  - Mentions and links in a log line reach a chat as plain text.
  - The playbook ``guard`` says when nothing is guarded, and its check mode agrees with the real play.
  - A stop that may not signal the job no longer marks the run as stopped.
  - A refusal says when runs older than the newest 200 were not searched.
  - Applying ``awx/controller.yml`` no longer warns of duplicate keys.
