---
- name: Compare the job's runs
  hosts: "{{ lookup('dflash.ops.job_hosts') }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the runs and their metrics
      dflash.ops.watch_step:
        step: history

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
