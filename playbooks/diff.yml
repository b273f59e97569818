---
- name: Show what changed between two runs
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the settings
      dflash.ops.job_settings: {verb: diff}
      register: __job

    - name: Find the runs
      dflash.ops.job_call:
        call: job_diff
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          find: "{{ __job.diff_runs }}"
        board: "{{ __job.board }}"
      when: __job.has_job

    - name: Describe the older run, if the newer ran on another host
      dflash.ops.job_call:
        call: job_diff
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          describe: true
        board: "{{ __job.board }}"
      when: __job.has_job and __job.diff_runs | length == 2

    - name: Compare them
      dflash.ops.job_call:
        call: job_diff
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
        board: "{{ __job.board }}"
      when: __job.has_job
      register: __compared

    - name: Read their metrics
      dflash.ops.job_info:
        name: "{{ __job.job_name | string }}"
        state_dir: "{{ __job.job_state_dir | string }}"
        ids: "{{ __compared.ids }}"
        metrics: "{{ __job.job_metrics }}"
        step: "{{ __job.job_step | string }}"
        warmup: "{{ __job.trial_warmup }}"
        board: "{{ __job.board }}"
      when: __job.has_job and __compared.ids | length > 0

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
