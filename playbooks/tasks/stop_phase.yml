---
# Ansible forks a worker for each host even to skip a task, so rare steps that follow each other share an include.
- name: Hook before the stop, and take over from an unfinished play
  ansible.builtin.include_tasks: before_stop.yml
  when: inventory_hostname in __next.take_over or "pivot_before_stop" in __next.hooks

- name: Stop
  ansible.builtin.import_tasks: stop_hosts.yml

- name: Set output aside or bring it back, and hook after the stop
  ansible.builtin.include_tasks: after_stop.yml
  when: __next.set_aside | length > 0 or __next.bring_back | length > 0 or "pivot_after_stop" in __next.hooks
