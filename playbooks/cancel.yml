---
- name: Cancel entries of the queue
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the settings
      dflash.ops.job_settings: {verb: cancel}
      register: __job

    - name: Cancel them
      dflash.ops.job_call:
        call: job_cancel
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          project: "{{ __job.job_project | string }}"
          entries: "{{ __job.cancel_entries }}"
          all: "{{ __job.cancel_all }}"
        board: "{{ __job.board }}"
      when: __job.has_job

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
