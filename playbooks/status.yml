---
- name: Show how the job stands
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the settings
      dflash.ops.job_settings: {verb: status}
      register: __job

    - name: Read the hosts
      ansible.builtin.import_role:
        name: dflash.ops.status
        tasks_from: read.yml
        rolespec_validate: false

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
