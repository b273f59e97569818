---
# Until the next turn, the gates see only this job's hosts. Earlier turns take time, so its runs are read again.
- name: Turn to the job
  dflash.ops.fleet_gate: {decides: next_job}
  run_once: true
  register: __turn

- name: Choose and check its run
  ansible.builtin.import_tasks: choose_run.yml
  vars:
    __hosts: "{{ __turn.hosts }}"

- name: Stop
  ansible.builtin.import_tasks: stop_phase.yml

- name: Launch
  ansible.builtin.import_tasks: launch_phase.yml

- name: Confirm
  ansible.builtin.import_tasks: confirm.yml

- name: See whether any of its hosts has failed
  dflash.ops.fleet_gate: {opens: Rollback}
  run_once: true
  register: __next

- name: Go back
  ansible.builtin.include_tasks: go_back.yml
  when: not __next.is_over
