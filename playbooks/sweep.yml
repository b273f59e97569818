---
- name: Try each variant, and keep the best
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_gate: {begins: sweep}
      run_once: true
      register: __plan

    - name: Submit the variants and end, if the sweep is detached
      ansible.builtin.include_tasks: tasks/submit.yml
      when: __plan.submits is defined

    - name: Stage, and read the baseline
      ansible.builtin.import_tasks: tasks/baseline.yml

    - name: Decide which variants to measure
      dflash.ops.fleet_gate: {decides: trial}
      run_once: true
      register: __sweep

    - name: Check each of them
      ansible.builtin.include_tasks: tasks/check_variant.yml
      loop: "{{ __sweep.variants }}"
      loop_control: {loop_var: __variant}

    - name: Measure each of them, after the baseline if that has too few values
      ansible.builtin.include_tasks: tasks/try_run.yml
      loop: "{{ range(__sweep.runs) | list }}"
      loop_control: {loop_var: __run}

    - name: Repeat the best or the baseline until the verdict is clear
      ansible.builtin.import_tasks: tasks/repeat.yml

    - name: Choose the winner
      dflash.ops.fleet_gate: {decides: winner, opens: Stop}
      run_once: true
      register: __next

    - name: Stop, unless the winner still runs
      ansible.builtin.import_tasks: tasks/stop_phase.yml

    - name: Launch the winner, unless it has finished
      ansible.builtin.import_tasks: tasks/launch_phase.yml

    - name: Give the verdicts, and confirm what is kept
      ansible.builtin.import_tasks: tasks/verdict.yml

    - name: Report, after bringing back what ran before unless the new run is kept
      ansible.builtin.import_tasks: tasks/finish.yml
