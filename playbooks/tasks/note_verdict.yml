---
- name: Note
  when: inventory_hostname in __next.verdicts
  block:
    - name: Note it on the host, as the gate has ordered
      dflash.ops.job_call:
        call: job_verdict
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
        board: "{{ __job.board }}"
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}
