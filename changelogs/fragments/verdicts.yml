---
major_changes:
  - Metrics and the step are found in the log, under its own names, and every job with a step has the metric ``speed``.
    ``job_metrics`` and ``job_step`` remain for all else.
  - A trial repeats either side until its verdict is clear, measures a baseline that lacks values, and rejects a change
    that makes the loss worse. See ``trial_repeats``, ``trial_hold`` and ``trial_by``.
breaking_changes:
  - >-
    A trial may now take six more runs, and has no tolerance unless you set one. For the single run and the fixed
    tolerance of 1.1.0, set ``trial_repeats: 0``, ``trial_tolerance: 5`` and ``trial_hold: []``.
  - The settings ``trial_warmup`` and ``trial_samples`` count steps wherever the log has them, also without
    ``job_step``. If you log every tenth step, multiply your values by ten.
  - In ``job_metrics``, a value such as ``120ms`` is now read in seconds, and ``s/it`` as ``it/s``. Convert your
    ``guard_limits`` and ``trial_goal``, or put the unit after the regex's group, as in ``time=([0-9.]+)ms``.
  - With no good run to compare with, a sweep, or a trial on idle hosts, now goes ahead with the verdict ``measured``,
    and keeps its run. Set ``trial_keep=never`` to keep nothing.
  - >-
    History reads the logs also without ``job_metrics``. To skip them, use ``-e history_metrics=[]``. Its table has
    one column for each metric and fits 120 columns, and ``history_width: 0`` shows all. The JSON has no ``units``.
  - A name in ``guard_limits`` need not be in ``job_metrics``, so a typo there is no longer refused. Check ``status``,
    which warns of one that the log lacks.
minor_changes:
  - Status shows the step, the rate, the time left, the latest metrics and the run's files.
  - The new ``logs --grep`` searches whole logs on the hosts, and ``logs --json`` has the lines with their times.
  - History shows each run's files, and the time of day and the step of a crash.
  - A sweep's ``--check`` is as quick with many variants as with one. A winner that has finished is not trained again.
bugfixes:
  - Trials and history judge rates and durations by total work over total time. A median hid regular stalls.
  - One ``nan`` no longer makes a trial inconclusive, and ``guard_limits`` notices a gradient norm that stays ``nan``.
  - History shows the change that a trial's verdict rests on.
