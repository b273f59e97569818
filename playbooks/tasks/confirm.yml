---
- name: Confirm
  when: inventory_hostname in __next.confirm
  block:
    - name: Check every run again, and mark it good
      dflash.ops.job_wait:
        name: "{{ __job.job_name | string }}"
        state_dir: "{{ __job.job_state_dir | string }}"
        nvidia_smi: "{{ __job.job_nvidia_smi | string }}"
        confirm: true
        board: "{{ __job.board }}"
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}
