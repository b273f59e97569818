---
- name: Change the guard of the running job
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_gate: {begins: guard}
      run_once: true
      register: __plan

    - name: Guard
      when: inventory_hostname in __plan.hosts
      block:
        - name: Read the settings
          dflash.ops.job_settings:
          register: __job

        # The module's action reads the other guard_* variables, so that no output can show the secrets among them.
        - name: Give the run its guard
          dflash.ops.job_call:
            call: job_guard
            options:
              name: "{{ __job.job_name | string }}"
              state_dir: "{{ __job.job_state_dir | string }}"
              test: "{{ __job.guard_test }}"
            board: "{{ __job.board }}"
      rescue:
        - name: Note the failure
          dflash.ops.fleet_report: {part: failure}

    - name: Report
      ansible.builtin.import_tasks: tasks/finish.yml
