---
- name: Stop the job
  hosts: "{{ lookup('dflash.ops.job_hosts') }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_step:
        step: begin
        playbook: stop
      run_once: true

    - name: Stop
      ansible.builtin.import_tasks: tasks/stop.yml

    - name: Close
      ansible.builtin.import_tasks: tasks/close.yml
