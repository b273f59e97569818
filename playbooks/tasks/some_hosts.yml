---
- name: Pick the hosts to {{ __phase.title }}
  ansible.builtin.include_tasks: "{{ __phase.file if inventory_hostname in __phase.hosts else 'idle.yml' }}"
