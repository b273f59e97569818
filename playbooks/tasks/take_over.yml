---
- name: Take over
  block:
    - name: Take the job over from an unfinished play
      dflash.ops.role_step:
        step: take_over
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: rescue.yml

- name: Decide again what to go back to
  dflash.ops.fleet_step:
    step: choose_fallbacks
  run_once: true
