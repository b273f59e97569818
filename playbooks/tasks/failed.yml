---
- name: Stop the new run
  ansible.builtin.include_tasks: stop_hosts.yml # Skipped tasks of an import would blank stop_result.
  when: inventory_hostname in __next.stop

- name: Bring back what was set aside
  ansible.builtin.import_tasks: bring_back.yml

- name: Start what was stopped, wave by wave
  ansible.builtin.include_tasks: wave.yml
  loop: "{{ __next.waves | map(attribute='title') }}"
  loop_control: {loop_var: __title, index_var: __wave}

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
