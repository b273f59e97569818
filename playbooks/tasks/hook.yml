---
- name: See whether the hook is still due
  dflash.ops.fleet_gate:
  run_once: true
  register: __next

- name: Run it
  ansible.builtin.import_tasks: run_hook.yml
  vars:
    __files: "{{ __next.hooks[__hook] | default({}) }}"

- name: Take up the facts that it has set
  when: inventory_hostname in __plan.hosts
  block:
    - name: Read the settings again
      dflash.ops.job_settings:
      register: __job
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}

- name: See whether the hook has succeeded
  dflash.ops.fleet_gate:
  run_once: true
  register: __next
