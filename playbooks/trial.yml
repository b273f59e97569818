---
- name: Try a change, and keep it or go back
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_gate: {begins: trial}
      run_once: true
      register: __plan

    - name: Stage, and read the baseline
      ansible.builtin.import_tasks: tasks/baseline.yml

    - name: Decide whether the trial can begin
      dflash.ops.fleet_gate: {decides: trial, opens: Stop}
      run_once: true
      register: __next

    - name: Stop
      ansible.builtin.import_tasks: tasks/stop_phase.yml

    - name: Launch
      ansible.builtin.import_tasks: tasks/launch_phase.yml

    - name: Measure and judge
      ansible.builtin.import_tasks: tasks/judge.yml

    - name: Confirm what is kept
      ansible.builtin.import_tasks: tasks/confirm.yml

    - name: Report, after bringing back what ran before unless the new run is kept
      ansible.builtin.import_tasks: tasks/finish.yml
