---
- name: Go back
  ansible.builtin.import_tasks: go_back.yml

- name: Report
  dflash.ops.fleet_report:
  run_once: true
  register: pivot_summary

- name: Hook on failure
  ansible.builtin.import_tasks: run_hook.yml
  vars:
    __hook: pivot_on_failure
    __files: "{{ pivot_summary.on_failure }}"

- name: Fail the hosts that failed
  dflash.ops.fleet_report: {part: exit}
  when: inventory_hostname in __plan.hosts
