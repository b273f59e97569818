---
- name: Stage the code
  ansible.builtin.import_role:
    name: dflash.ops.deploy

- name: Stop the job, unless it already runs as described
  ansible.builtin.import_role:
    name: dflash.ops.stop
  when: deploy_result.differs | length > 0

- name: Start the job
  ansible.builtin.import_role:
    name: dflash.ops.launch
