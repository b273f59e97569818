---
- name: Bring back
  when: inventory_hostname in __next.bring_back
  block:
    - name: Put the output as it was for the run that returns
      dflash.ops.job_set_aside:
        name: "{{ __next.bring_back[inventory_hostname].name | default(__job.job_name) | string }}"
        state_dir: "{{ __job.job_state_dir | string }}"
        state: "{{ __next.bring_back[inventory_hostname].state }}"
        since: "{{ __next.bring_back[inventory_hostname].since | default('') | string }}"
        board: "{{ __job.board }}"
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}
