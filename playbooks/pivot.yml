---
- name: Pivot to the new job
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_gate: {begins: pivot}
      run_once: true
      register: __plan

    - name: Stage
      ansible.builtin.import_tasks: tasks/stage.yml

    - name: Decide whether to restart
      dflash.ops.fleet_gate: {decides: restart, opens: Stop}
      run_once: true
      register: __next

    - name: Report and end, if there is nothing to change
      ansible.builtin.import_tasks: tasks/end_if_over.yml

    - name: Stop
      ansible.builtin.import_tasks: tasks/stop_phase.yml

    - name: Launch
      ansible.builtin.import_tasks: tasks/launch_phase.yml

    - name: Confirm
      ansible.builtin.import_tasks: tasks/confirm.yml

    - name: Report, after going back if any host has failed
      ansible.builtin.import_tasks: tasks/finish.yml
