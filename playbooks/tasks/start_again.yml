---
# A pivot to a run that the hosts have recorded.
- name: Choose and check that run
  ansible.builtin.import_tasks: choose_run.yml
  vars:
    __hosts: "{{ __plan.hosts }}"

- name: Report and end, if there is nothing to change
  ansible.builtin.import_tasks: end_if_over.yml

- name: Stop
  ansible.builtin.import_tasks: stop_phase.yml

- name: Launch
  ansible.builtin.import_tasks: launch_phase.yml

- name: Confirm
  ansible.builtin.import_tasks: confirm.yml

- name: Go on with the queue, in a resume
  ansible.builtin.import_tasks: go_on.yml

- name: Report, after going back if any host has failed
  ansible.builtin.import_tasks: finish.yml
