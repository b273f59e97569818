---
- name: Pivot to the new job
  hosts: "{{ lookup('dflash.ops.job_hosts') }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_step:
        step: begin
        playbook: pivot
      run_once: true

    - name: Stage
      ansible.builtin.import_tasks: tasks/stage.yml

    - name: Stop and launch, and go back if that fails
      ansible.builtin.import_tasks: tasks/switch.yml
