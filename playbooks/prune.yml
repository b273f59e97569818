---
- name: Free the space that earlier runs take
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the settings
      dflash.ops.job_settings: {verb: prune}
      register: __job

    - name: See what the runs take, and which are needed
      dflash.ops.job_call:
        call: job_prune
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          project: "{{ __job.job_project | string }}"
          runs: "{{ __job.prune_runs }}"
        board: "{{ __job.board }}"
      when: __job.has_job

    - name: Delete the files of those that were asked for
      dflash.ops.job_call:
        call: job_prune
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          project: "{{ __job.job_project | string }}"
          older_than: "{{ __job.prune_older_than }}"
          logs: "{{ __job.prune_logs }}"
          deletes: true
        board: "{{ __job.board }}"
      when: __job.has_job

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
