---
- name: List the runs
  when: inventory_hostname in __hosts
  block:
    - name: Read the settings
      dflash.ops.job_settings:
      register: __job

    - name: Read the job's history
      dflash.ops.job_info:
        name: "{{ __job.job_name | string }}"
        state_dir: "{{ __job.job_state_dir | string }}"
        board: "{{ __job.board }}"
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}

- name: Choose the run
  dflash.ops.fleet_gate: {decides: target}
  run_once: true
  register: __next

- name: Check
  when: inventory_hostname in __next.check
  vars:
    __earlier: "{{ __next.check[inventory_hostname] }}"
  block:
    - name: Check that run
      ansible.builtin.import_role:
        name: dflash.ops.deploy
        tasks_from: check.yml
        rolespec_validate: false
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}

- name: Decide whether to restart
  dflash.ops.fleet_gate: {decides: restart, opens: Stop}
  run_once: true
  register: __next
