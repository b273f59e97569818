---
- name: Run a command in the job's folder and environment
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the settings
      dflash.ops.job_settings: {verb: exec}
      register: __job

    - name: Run the command
      dflash.ops.job_call:
        call: job_exec
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          command: "{{ __job.exec_command }}"
        board: "{{ __job.board }}"
      when: __job.has_job

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
