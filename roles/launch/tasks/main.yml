---
- name: Read the settings
  dflash.ops.job_settings:
    role: launch
  register: __job

- name: Start
  ansible.builtin.import_tasks: start.yml

- name: Wait another round for the job
  ansible.builtin.include_tasks: wait.yml
  when: lookup('dflash.ops.still_waiting', __job.board)
