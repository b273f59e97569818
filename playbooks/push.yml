---
- name: Send data to the working folder
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the settings
      dflash.ops.job_settings: {verb: push}
      register: __job

    - name: Send the files
      dflash.ops.job_call:
        call: job_push
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          paths: "{{ __job.push_paths }}"
        board: "{{ __job.board }}"
      when: __job.has_job

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
