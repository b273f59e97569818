---
- name: Show the job's logs
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the settings
      dflash.ops.job_settings: {verb: logs}
      register: __job

    - name: Read the logs
      dflash.ops.job_info:
        name: "{{ __job.job_name | string }}"
        state_dir: "{{ __job.job_state_dir | string }}"
        run: "{{ __job.logs_run | default('current', true) | string }}"
        lines: "{{ __job.logs_lines }}"
        grep: "{{ __job.logs_grep | string }}"
        board: "{{ __job.board }}"
      when: __job.has_job

    - name: Begin to follow them
      dflash.ops.job_call:
        call: log_follow
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          lines: "{{ __job.logs_lines }}"
          grep: "{{ __job.logs_grep | string }}"
        board: "{{ __job.board }}"
      when: __job.has_job and __job.logs_follow

    - name: Show new lines as they come, if any host is followed
      dflash.ops.fleet_report: {part: live}
      run_once: true

    - name: Fetch the whole logs
      dflash.ops.job_call:
        call: log_fetch
        options:
          dest: "{{ __job.logs_fetch_dir | string }}"
        board: "{{ __job.board }}"
      when: __job.has_job and __job.logs_fetch_dir != ""

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
