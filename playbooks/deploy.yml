---
- name: Stage the new code
  hosts: "{{ lookup('dflash.ops.job_hosts') }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_step:
        step: begin
        playbook: deploy
      run_once: true

    - name: Stage
      ansible.builtin.import_tasks: tasks/stage.yml

    - name: Compare the hosts
      dflash.ops.fleet_step:
        step: decide
      run_once: true

    - name: Close
      ansible.builtin.import_tasks: tasks/close.yml
