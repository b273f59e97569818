---
- name: Report
  dflash.ops.watch_step:
    step: show
  run_once: true
  register: __report

- name: Publish the report
  ansible.builtin.set_stats:
    data:
      dflash_ops_summary: "{{ __report.summary }}"
    aggregate: false
  run_once: true

- name: Fail the hosts that are not well
  dflash.ops.watch_step:
    step: verdict
