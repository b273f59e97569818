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
