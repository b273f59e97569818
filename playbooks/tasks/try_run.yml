---
# One run of a trial or sweep: of the change, of a variant, or of the baseline.
- name: Decide what runs next
  dflash.ops.fleet_gate: {decides: next_run, opens: Stop}
  run_once: true
  register: __next

- name: Stop
  ansible.builtin.import_tasks: stop_phase.yml

- name: Launch
  ansible.builtin.import_tasks: launch_phase.yml

- name: See whether every host is ready
  dflash.ops.fleet_gate: {opens: Measure}
  run_once: true
  register: __next

- name: Measure
  when: inventory_hostname in __next.measure
  block:
    - name: Measure
      ansible.builtin.import_tasks: measure.yml
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}

- name: See whether the run has given its values
  dflash.ops.fleet_gate: {decides: last_look}
  run_once: true
  register: __next

- name: Take a last look at it
  ansible.builtin.import_tasks: note_verdict.yml

- name: Count the run
  dflash.ops.fleet_gate: {decides: count_run}
  run_once: true
