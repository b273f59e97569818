---
- name: Report
  dflash.ops.fleet_report:
  run_once: true

- name: Fail the hosts that the report has found fault with
  dflash.ops.fleet_report: {part: exit}
