---
# Of submit.yml, and of a sweep that is detached. Every host is staged, since any may get an entry.
- name: Stage
  ansible.builtin.import_tasks: stage.yml

- name: Decide whether the job can be queued
  dflash.ops.fleet_gate: {decides: fitness_to_queue}
  run_once: true
  register: __next

- name: Check each variant
  ansible.builtin.include_tasks: check_variant.yml
  loop: "{{ __next.variants }}"
  loop_control: {loop_var: __variant}

- name: Read the queues
  when: inventory_hostname in __next.hosts
  block:
    - name: See how much work waits
      dflash.ops.job_call:
        call: job_queue
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
        board: "{{ __job.board }}"
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}

- name: Choose a host for each entry
  dflash.ops.fleet_gate: {decides: places, opens: Submit}
  run_once: true
  register: __next

- name: Submit
  when: inventory_hostname in __next.submit
  block:
    # The module's action reads the other variables, so that no output can show the secrets among them.
    - name: Add the entries to the queue
      dflash.ops.job_call:
        call: job_submit
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
        board: "{{ __job.board }}"
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}

- name: Report
  ansible.builtin.import_tasks: finish.yml

- name: End the play, also for the hosts that have not failed
  ansible.builtin.meta: end_play
