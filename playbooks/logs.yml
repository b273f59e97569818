---
- name: Show the job's logs
  hosts: "{{ lookup('dflash.ops.job_hosts') }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the logs
      dflash.ops.watch_step:
        step: logs

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
