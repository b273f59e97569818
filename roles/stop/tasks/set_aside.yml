---
- name: Set worthless output aside
  dflash.ops.job_set_aside:
    name: "{{ __job.job_name | string }}"
    state_dir: "{{ __job.job_state_dir | string }}"
    paths: "{{ __job.stop_set_aside }}"
    reason: "{{ __job.stop_set_aside_reason | string }}"
    board: "{{ __job.board }}"
  when: __job.stop_set_aside != []
