---
- name: Launch the staged code
  hosts: "{{ lookup('dflash.ops.job_hosts') }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_step:
        step: begin
        playbook: launch
      run_once: true

    - name: Check
      ansible.builtin.import_tasks: tasks/check.yml

    - name: Launch, and stop again if that fails
      ansible.builtin.import_tasks: tasks/switch.yml
