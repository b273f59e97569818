---
- name: Stage the new code
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_gate: {begins: deploy}
      run_once: true
      register: __plan

    - name: Stage
      ansible.builtin.import_tasks: tasks/stage.yml

    - name: Compare the hosts
      dflash.ops.fleet_gate: {decides: fit}
      run_once: true
      register: __next

    - name: Report
      ansible.builtin.import_tasks: tasks/finish.yml
