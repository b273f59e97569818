---
- name: Launch the staged code
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_gate: {begins: launch}
      run_once: true
      register: __plan

    - name: Check
      when: inventory_hostname in __plan.hosts
      block:
        - name: Read the settings
          dflash.ops.job_settings:
          register: __job

        - name: Check the staged code
          ansible.builtin.import_role:
            name: dflash.ops.deploy
            tasks_from: check.yml
            rolespec_validate: false
      rescue:
        - name: Note the failure
          dflash.ops.fleet_report: {part: failure}

    - name: Decide whether to launch
      dflash.ops.fleet_gate: {decides: launch}
      run_once: true
      register: __next

    - name: Launch
      ansible.builtin.import_tasks: tasks/launch_phase.yml

    - name: Confirm
      ansible.builtin.import_tasks: tasks/confirm.yml

    - name: Report, after going back if any host has failed
      ansible.builtin.import_tasks: tasks/finish.yml
