---
# AWX's objects, in the format of the collection infra.controller_configuration. apply.yml applies them.
# docs/awx.md shows how to add a template, its survey and a schedule.

# Every question is optional text with no default. An answer is an extra variable, so a default would override the
# inventory, and only text can always be left blank. None asks for a command or a path. Only clear asks what to stop.
dflash_awx_questions:
  - &hosts
    <<: &question {type: text, required: false, min: 0, max: 4096}
    variable: job_hosts
    question_name: Hosts
    question_description: A host pattern. Blank is all hosts that have a job.
  - &label
    <<: *question
    variable: launch_label
    question_name: Label
    question_description: Names this run in its log and in the history.
  - &arguments
    <<: *question
    variable: launch_args
    question_name: Arguments
    question_description: For the job's command, such as --lr 3e-4. They replace those of the inventory.
  - &resume_arguments
    <<: *question
    variable: launch_resume_args
    question_name: Arguments to resume with
    question_description: Added to the command of a run that is started again, such as --resume latest.
  - &environment
    <<: &long_question {type: textarea, required: false, min: 0, max: 4096}
    variable: launch_env_extra
    question_name: Environment
    question_description: NAME=value, one a line, merged over the inventory's. AWX shows it, so put no secret here.
  - &grace
    <<: *question
    variable: stop_grace
    question_name: Seconds until KILL
    question_description: The time that the old job gets to save and exit. 0 kills it at once.
  - &force
    <<: *question
    variable: pivot_force
    question_name: Restart although nothing has changed?
    question_description: true or false. Blank keeps the inventory's value, by default false.
  - &roll_back
    <<: *question
    variable: pivot_rollback
    question_name: Go back if the new run fails?
    question_description: true or false. Blank keeps the inventory's value, by default true.
  - &metric
    <<: *question
    variable: trial_metric
    question_name: Metric
    question_description: As the log names it, or speed. With none, the trial lists them and stops nothing.
  - &goal
    <<: *question
    variable: trial_goal
    question_name: Goal
    question_description: higher or lower, whichever is better. It may be blank for a loss, a rate or a duration.
  - &by
    <<: *question
    variable: trial_by
    question_name: What to compare
    question_description: window, final or best. Blank keeps the inventory's value, by default window.
  - &repeats
    <<: *question
    variable: trial_repeats
    question_name: More runs, at most
    question_description: Until the verdict is clear. Blank keeps the inventory's value, by default 6.
  - &warmup
    <<: *question
    variable: trial_warmup
    question_name: Warm-up
    question_description: How many steps to skip. Blank keeps the inventory's value, by default 10.
  - &samples
    <<: *question
    variable: trial_samples
    question_name: Samples
    question_description: How many steps to compare. Blank keeps the inventory's value, by default 50.
  - &timeout
    <<: *question
    variable: trial_timeout
    question_name: Seconds to measure, at most
    question_description: Counted from ready. Blank keeps the inventory's value, by default 900.
  - &tolerance
    <<: *question
    variable: trial_tolerance
    question_name: Tolerance
    question_description: The percent that counts as the same however clear it is. By default only the noise counts.
  - &baseline
    <<: *question
    variable: trial_baseline
    question_name: Baseline
    question_description: The label or id of the run to compare with. By default it is the run that is replaced.
  - &keep
    <<: *question
    variable: trial_keep
    question_name: When to keep it
    question_description: unless_worse, if_better, always or never. By default it is unless_worse.

dflash_awx_survey: &survey
  description: A blank answer keeps the inventory's value.

dflash_awx_template: &template
  organization: "{{ dflash_awx_organization }}"
  project: dflash.ops
  inventory: dflash.ops
  credentials: >-
    {{ [dflash_awx_machine_credential, dflash_awx_extra_credentials | default([])] | flatten | select | list }}
  job_type: run
  # A slice would be a pivot of its own, and could not roll the others back.
  job_slice_count: 1
  ask_job_type_on_launch: true
  ask_limit_on_launch: true
  ask_scm_branch_on_launch: true
  survey_enabled: true

# For the roles of that collection, which by default give a sync 45 seconds.
controller_configuration_async_retries: 600

controller_projects:
  - name: dflash.ops
    organization: "{{ dflash_awx_organization }}"
    scm_type: git
    scm_url: "{{ dflash_awx_scm_url }}"
    scm_credential: "{{ dflash_awx_scm_credential }}" # Under the key credential, the roles would look a blank up.
    scm_update_on_launch: true
    allow_override: true
    update_project: true # AWX refuses a template whose playbook came after the last sync.
    wait: true

controller_inventories:
  - name: dflash.ops
    organization: "{{ dflash_awx_organization }}"
    variables: "{}" # Without this and source_vars, the roles fail on ansible-core 2.19.

controller_inventory_sources:
  - name: dflash.ops
    organization: "{{ dflash_awx_organization }}"
    inventory: dflash.ops
    source: scm
    source_project: dflash.ops
    source_path: "{{ dflash_awx_inventory_file }}"
    source_vars: "{}"
    overwrite: true
    overwrite_vars: true
    update_on_launch: true
    wait: true

controller_templates:
  - <<: *template
    name: dflash.ops pivot
    description: Stage the new code, stop the old job, launch the new one, and go back if that fails.
    playbook: playbooks/pivot.yml
    survey_spec: &pivot_survey
      <<: *survey
      name: Pivot
      spec: [*hosts, *label, *arguments, *environment, *grace, *force, *roll_back, *resume_arguments]

  - <<: *template
    name: dflash.ops pivot as approved
    description: For the workflow. It refuses unless code and settings are those of the deploy before it.
    playbook: awx/pivot_as_approved.yml
    survey_spec: *pivot_survey

  - <<: *template
    name: dflash.ops trial
    description: Pivot, measure the new run against the old, and keep it or go back.
    playbook: playbooks/trial.yml
    survey_spec:
      <<: *survey
      name: Trial
      spec:
        - *hosts
        - *label
        - *arguments
        - *environment
        - *metric
        - *goal
        - *by
        - *repeats
        - *keep
        - *baseline
        - *warmup
        - *samples
        - *timeout
        - *tolerance
        - *grace
        - *resume_arguments

  - <<: *template
    name: dflash.ops sweep
    description: Try each variant of the arguments and environment, and keep the best.
    playbook: playbooks/sweep.yml
    survey_spec:
      <<: *survey
      name: Sweep
      spec:
        - *hosts
        - <<: *long_question
          variable: sweep_variants
          question_name: Variants
          question_description: "YAML, such as big: {args: --batch 64}, one a line. Put no secret here."
        - <<: *question
          variable: sweep_detach
          question_name: Submit them to the queue?
          question_description: true or false. With true, the job ends at once and the hosts go on. Blank is false.
        - *metric
        - *goal
        - *by
        - *repeats
        - *keep
        - *baseline
        - *warmup
        - *samples
        - *timeout
        - *tolerance
        - *grace
        - *resume_arguments

  - <<: *template
    name: dflash.ops submit
    description: Freeze and check the code, and queue it on the host with the least work.
    playbook: playbooks/submit.yml
    survey_spec:
      <<: *survey
      name: Submit
      spec:
        - *hosts
        - *label
        - *arguments
        - *environment
        - <<: *question
          variable: submit_gpus
          question_name: GPUs
          question_description: How many each entry gets. By default all of the job's.
        - <<: *question
          variable: submit_repeat
          question_name: Runs
          question_description: How many times it runs, which tells of the noise. By default once.
        - <<: *question
          variable: submit_borrow
          question_name: Borrow the GPUs of the job's own run?
          question_description: true or false. That run is resumed when the queue is empty. By default false.
        - *metric
        - *goal
        - *by

  - <<: *template
    name: dflash.ops queue
    description: Show what waits and runs in the queue, and rank what has ended.
    playbook: playbooks/queue.yml
    survey_spec:
      <<: *survey
      name: Queue
      spec: [*hosts]

  - <<: *template
    name: dflash.ops cancel
    description: Cancel entries of the queue, whether they wait or run.
    playbook: playbooks/cancel.yml
    survey_spec:
      <<: *survey
      name: Cancel
      spec:
        - *hosts
        - <<: *long_question
          variable: cancel_entries
          question_name: Entries
          question_description: Their labels or ids, one a line.
        - <<: *question
          variable: cancel_all
          question_name: Cancel them all?
          question_description: true or false. Blank is false.

  - <<: *template
    name: dflash.ops deploy
    description: Stage and check the new code. The running job is not touched.
    playbook: playbooks/deploy.yml
    survey_spec:
      <<: *survey
      name: Deploy
      spec: [*hosts]

  - <<: *template
    name: dflash.ops rollback
    description: Go back to an earlier run.
    playbook: playbooks/rollback.yml
    survey_spec:
      <<: *survey
      name: Rollback
      spec:
        - *hosts
        - <<: *question
          variable: rollback_to
          question_name: Run
          question_description: A run's id, label or release. Blank is the last good run that differs from this one.
        - *grace
        - *resume_arguments

  - <<: *template
    name: dflash.ops resume
    description: Start the newest run again as it was recorded, unless it is well on every host.
    playbook: playbooks/resume.yml
    survey_spec:
      <<: *survey
      name: Resume
      spec:
        - *hosts
        - *resume_arguments
        - *grace
        - <<: *question
          variable: pivot_force
          question_name: Restart although all is well?
          question_description: true or false. Blank keeps the inventory's value, by default false.

  - <<: *template
    name: dflash.ops heal
    description: Start each job again that is crashed or lost. Safe to run on a schedule.
    playbook: playbooks/heal.yml
    survey_spec:
      <<: *survey
      name: Heal
      spec:
        - *hosts
        - <<: *question
          variable: heal_budget
          question_name: Heals in a day
          question_description: After this many, it fails and starts nothing. Blank is the inventory's, by default 3.

  - <<: *template
    name: dflash.ops guard
    description: Give the running job the inventory's guard settings, with no restart.
    playbook: playbooks/guard.yml
    survey_spec:
      <<: *survey
      name: Guard
      spec:
        - *hosts
        - <<: *question
          variable: guard_test
          question_name: Send a test event?
          question_description: true or false. Blank is false.

  - <<: *template
    name: dflash.ops stop
    description: Stop the job, clean its shared memory and prove the GPUs free.
    playbook: playbooks/stop.yml
    survey_spec:
      <<: *survey
      name: Stop
      spec: [*hosts, *grace]

  - <<: *template
    name: dflash.ops clear
    description: Stop the programs that you name, clean shared memory and prove the GPUs free. It needs no job.
    playbook: playbooks/clear.yml
    survey_spec:
      name: Clear
      description: With no program and no shared memory named, it only shows who holds the GPUs.
      spec:
        - <<: *question
          variable: job_hosts
          question_name: Hosts
          question_description: A host pattern. Blank is every host of the inventory.
        - <<: *question
          variable: stop_programs
          question_name: Programs
          question_description: What to stop, with commas between, such as monitor.py, vllm serve.
        - <<: *question
          variable: stop_shm_patterns
          question_name: Shared memory
          question_description: What to remove from /dev/shm, with commas between, such as dflash_shard_*.
        - <<: *question
          variable: job_gpus
          question_name: GPUs
          question_description: Those that must be free, such as 0-3. Blank keeps the inventory's value, by default all.
        - *grace

  - <<: *template
    name: dflash.ops status
    description: Show how the job stands on each host.
    playbook: playbooks/status.yml
    allow_simultaneous: true
    survey_spec:
      <<: *survey
      name: Status
      spec: [*hosts]

  - <<: *template
    name: dflash.ops logs
    description: Show the end of the job's logs.
    playbook: playbooks/logs.yml
    allow_simultaneous: true
    survey_spec:
      <<: *survey
      name: Logs
      spec:
        - *hosts
        - <<: *question
          variable: logs_run
          question_name: Run
          question_description: A run's id or label. Blank is the newest run.
        - <<: *question
          variable: logs_lines
          question_name: Lines
          question_description: How many lines to show from each host.

  - <<: *template
    name: dflash.ops files
    description: List a run's files and their sizes.
    playbook: playbooks/fetch.yml
    allow_simultaneous: true
    survey_spec:
      <<: *survey
      name: Files
      spec:
        - *hosts
        - <<: *question
          variable: fetch_run
          question_name: Run
          question_description: A run's id or label. Blank is the newest run.

  - <<: *template
    name: dflash.ops prune
    description: Delete the files of earlier runs. A check job shows what that would free.
    playbook: playbooks/prune.yml
    survey_spec:
      name: Prune
      description: With no run and no age, here or in the inventory, it only lists what the runs take.
      spec:
        - *hosts
        - <<: *question
          variable: prune_runs
          question_name: Runs
          question_description: Labels or ids, with commas between. A label means every run with it.
        - <<: *question
          variable: prune_older_than
          question_name: Older than
          question_description: Runs that ended this long ago, such as 7d or 12h.
        - <<: *question
          variable: prune_logs
          question_name: Delete their logs too?
          question_description: true or false. Blank is false.

  - <<: *template
    name: dflash.ops wait
    description: Wait for the run's end, a line, a step or a time, and fail if the run breaks first.
    playbook: playbooks/wait.yml
    allow_simultaneous: true
    survey_spec:
      <<: *survey
      name: Wait
      spec:
        - *hosts
        - <<: *question
          variable: wait_for_log
          question_name: Line
          question_description: A regex. With no line, step or run time, it waits for the run's end.
        - <<: *question
          variable: wait_for_step
          question_name: Step
          question_description: As the log counts it.
        - <<: *question
          variable: wait_for_seconds
          question_name: Run time
          question_description: Seconds from the run's start.
        - <<: *question
          variable: wait_timeout
          question_name: Seconds until it gives up
          question_description: Blank keeps the inventory's value, by default no limit.

  - <<: *template
    name: dflash.ops history
    description: Compare the job's runs.
    playbook: playbooks/history.yml
    allow_simultaneous: true
    survey_spec:
      <<: *survey
      name: History
      spec:
        - *hosts
        - <<: *question
          variable: history_runs
          question_name: Runs
          question_description: How many runs to list.

  - <<: *template
    name: dflash.ops diff
    description: Show what changed between two runs, beside their metrics.
    playbook: playbooks/diff.yml
    allow_simultaneous: true
    survey_spec:
      <<: *survey
      name: Diff
      spec:
        - *hosts
        - <<: *question
          variable: diff_runs
          question_name: Runs
          question_description: Two labels or ids, as in a,b. One is compared with the source. Blank is the last two.

# An example. It starts jobs unattended, so it is off until you set dflash_awx_heal_on_schedule.
controller_schedules:
  - name: Heal every ten minutes
    organization: "{{ dflash_awx_organization }}"
    unified_job_template: dflash.ops heal
    rrule: DTSTART:20260101T000000Z RRULE:FREQ=MINUTELY;INTERVAL=10
    enabled: "{{ dflash_awx_heal_on_schedule | default(false) | bool }}"

controller_workflows:
  - name: dflash.ops approved pivot
    description: Stage the new code, wait for an approval, pivot, and show the status.
    organization: "{{ dflash_awx_organization }}"
    ask_limit_on_launch: true
    ask_scm_branch_on_launch: true
    survey_enabled: true
    survey_spec: *pivot_survey
    # Only success leads on. AWX counts a failure that has a path out as handled, and the workflow as successful.
    simplified_workflow_nodes:
      - identifier: deploy
        unified_job_template: dflash.ops deploy
        lookup_organization: "{{ dflash_awx_organization }}"
        success_nodes: [approval]
      - identifier: approval
        approval_node:
          name: Stop the running job and launch the staged code?
          timeout: 86400
        success_nodes: [pivot]
      - identifier: pivot
        unified_job_template: dflash.ops pivot as approved
        lookup_organization: "{{ dflash_awx_organization }}"
        success_nodes: [status]
      - identifier: status
        unified_job_template: dflash.ops status
        lookup_organization: "{{ dflash_awx_organization }}"
