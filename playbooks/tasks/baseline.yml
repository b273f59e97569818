---
- name: Stage
  ansible.builtin.import_tasks: stage.yml

- name: See whether every host is staged
  dflash.ops.fleet_gate: {decides: baseline}
  run_once: true
  register: __next

- name: Baseline
  when: inventory_hostname in __next.measure
  block:
    - name: Read the baseline and its repeats
      dflash.ops.job_call:
        call: job_measure
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          metric: "{{ __job.trial_metric | string }}"
          goal: "{{ __job.trial_goal }}"
          by: "{{ __job.trial_by }}"
          nan_window: "{{ __job.guard_window }}"
          metrics: "{{ __job.job_metrics }}"
          step: "{{ __job.job_step | string }}"
          warmup: "{{ __job.trial_warmup }}"
          samples: "{{ __job.trial_samples }}"
          baseline: "{{ __job.trial_baseline | string }}"
        board: "{{ __job.board }}"
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}
