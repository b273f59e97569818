---
- name: Read the settings
  dflash.ops.job_settings:
    role: status
  register: __job

- name: Read
  ansible.builtin.import_tasks: read.yml

- name: Print the table, and fail the hosts whose job is not healthy
  dflash.ops.fleet_report: {part: status}
  register: status_result
