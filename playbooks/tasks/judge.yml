---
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

- name: Compare with the baseline
  dflash.ops.fleet_gate: {decides: verdict}
  run_once: true
  register: __next

- name: Note the verdict
  ansible.builtin.import_tasks: note_verdict.yml

- name: Give the verdict
  dflash.ops.fleet_gate: {decides: what_follows}
  run_once: true
  register: __next
