---
- name: Converge
  ansible.builtin.import_playbook: dflash.ops.pivot
