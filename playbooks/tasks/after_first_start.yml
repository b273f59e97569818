---
- name: Wait for the first wave
  ansible.builtin.import_tasks: await_wave.yml
  vars: {__wave: 0}

# Every host includes every wave, since hosts that include different files run those in the inventory's order.
- name: Launch the other waves in turn
  ansible.builtin.include_tasks: wave.yml
  loop: "{{ range(1, __next.waves | length) | list }}"
  loop_control: {loop_var: __wave, label: "{{ __next.waves[__wave].title }}"}

- name: Hook once all are ready
  ansible.builtin.include_tasks: hook.yml
  vars: {__hook: pivot_after_ready}
  when: __hook in __next.hooks
