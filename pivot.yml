---
- name: Pivot
  ansible.builtin.import_playbook: playbooks/pivot.yml
