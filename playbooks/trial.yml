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
      dflash.ops.fleet_gate: {decides: trial}
      run_once: true
      register: __trial

    - name: Measure the change, after the baseline if that has too few values
      ansible.builtin.include_tasks: tasks/try_run.yml
      loop: "{{ range(__trial.runs) | list }}"
      loop_control: {loop_var: __run}

    - name: Repeat either side until the verdict is clear
      ansible.builtin.import_tasks: tasks/repeat.yml

    - name: Give the verdict, and confirm what is kept
      ansible.builtin.import_tasks: tasks/verdict.yml

    - name: Report, after bringing back what ran before unless the new run is kept
      ansible.builtin.import_tasks: tasks/finish.yml
