---
- name: Show how the job stands
  hosts: "{{ lookup('dflash.ops.job_hosts') }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the hosts
      ansible.builtin.import_role:
        name: dflash.ops.status
        tasks_from: read.yml
        rolespec_validate: false # Its first task checks more, in the same time.

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
