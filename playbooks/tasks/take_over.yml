---
# Another play was under way during Stage, and may have got further since.
- name: Take over
  block:
    - name: Take the job over from an unfinished play
      dflash.ops.job_check:
        name: "{{ __job.job_name | string }}"
        state_dir: "{{ __job.job_state_dir | string }}"
        jobs: "{{ __next.stop[inventory_hostname].jobs | default(__job.stop_jobs) }}"
        take_over: true
        board: "{{ __job.board }}"
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}

- name: Decide again what to go back to
  dflash.ops.fleet_gate:
    decides: fallbacks
  run_once: true
  register: __next
