---
- name: Compare the job's runs
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the settings
      dflash.ops.job_settings: {verb: history}
      register: __job

    - name: Read the runs and their metrics
      dflash.ops.job_info:
        name: "{{ __job.job_name | string }}"
        state_dir: "{{ __job.job_state_dir | string }}"
        runs: "{{ __job.history_runs + 1 }}" # One more than is shown, so that the oldest row has a change too.
        entries: true
        metrics: "{{ __job.job_metrics }}"
        step: "{{ __job.job_step | string }}"
        warmup: "{{ __job.trial_warmup }}"
        board: "{{ __job.board }}"
      when: __job.has_job

    - name: Read what each run changed
      dflash.ops.job_call:
        call: job_diff
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
        board: "{{ __job.board }}"
      when: __job.has_job and (__job.history_html != "" or __job.history_json != "")

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
