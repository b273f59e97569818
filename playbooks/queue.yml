---
- name: Show the queue, and rank what has ended
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the settings
      dflash.ops.job_settings: {verb: queue}
      register: __job

    - name: Read the queue
      dflash.ops.job_call:
        call: job_queue
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          ended: true
        board: "{{ __job.board }}"
      when: __job.has_job

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
