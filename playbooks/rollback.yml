---
- name: Go back to an earlier run
  hosts: "{{ lookup('dflash.ops.job_hosts') }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_step:
        step: begin
        playbook: rollback
      run_once: true

    - name: Choose
      ansible.builtin.import_tasks: tasks/choose.yml

    - name: Check
      ansible.builtin.import_tasks: tasks/check.yml

    - name: Stop and launch, and go back if that fails
      ansible.builtin.import_tasks: tasks/switch.yml
