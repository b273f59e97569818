---
- name: List the runs
  block:
    - name: Read the job's history
      dflash.ops.role_step:
        step: list_runs
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: rescue.yml

- name: Choose the run to go back to
  dflash.ops.fleet_step:
    step: choose
  run_once: true
