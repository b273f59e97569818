---
- name: Note
  when: inventory_hostname in __next.verdicts
  vars:
    __order: "{{ __next.verdicts[inventory_hostname] }}"
  block:
    - name: Note it on the host
      dflash.ops.job_call:
        call: job_verdict
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          run: "{{ __order.run | default('') | string }}"
          verdict: "{{ __order.verdict | default('') }}"
          forget: "{{ __order.forget | default(false) }}"
        board: "{{ __job.board }}"
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}
