---
- name: Go on with the queue
  when: inventory_hostname in __next.queue
  block:
    - name: Start the queue's runner
      dflash.ops.job_call:
        call: job_go_on
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
        board: "{{ __job.board }}"
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}
