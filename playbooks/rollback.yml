---
- name: Go back to an earlier run
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_gate: {begins: rollback}
      run_once: true
      register: __plan

    - name: Start that run again
      ansible.builtin.import_tasks: tasks/start_again.yml
