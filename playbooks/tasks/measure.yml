---
- name: Wait for the run's values
  dflash.ops.job_call:
    call: job_measure
    options:
      name: "{{ __job.job_name | string }}"
      state_dir: "{{ __job.job_state_dir | string }}"
      metric: "{{ __job.trial_metric | string }}"
      by: "{{ __job.trial_by }}"
      nan_window: "{{ __job.guard_window }}"
      metrics: "{{ __job.job_metrics }}"
      step: "{{ __job.job_step | string }}"
      warmup: "{{ __job.trial_warmup }}"
      samples: "{{ __job.trial_samples }}"
    board: "{{ __job.board }}"

# Where hosts outnumber forks they wait in rounds, so that a crash on one in the queue is seen too.
- name: Wait another round for values
  ansible.builtin.include_tasks: measure.yml
  when: lookup('dflash.ops.still_waiting', __job.board)
