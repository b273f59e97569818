---
- name: Wait for the job
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the settings
      dflash.ops.job_settings: {verb: wait}
      register: __job

    - name: Find the run
      dflash.ops.job_info:
        name: "{{ __job.job_name | string }}"
        state_dir: "{{ __job.job_state_dir | string }}"
        run: "{{ __job.wait_run | default('current', true) | string }}"
        board: "{{ __job.board }}"
      when: __job.has_job and not __job.wait_queue

    - name: Begin to watch it
      dflash.ops.job_call:
        call: job_watch
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          any_run: "{{ __job.wait_run in ['', 'current'] }}"
          log: "{{ __job.wait_for_log | string }}"
          step: "{{ __job.job_step | string }}"
        board: "{{ __job.board }}"
      when: __job.has_job and not __job.wait_queue

    - name: Or begin to watch the queue
      dflash.ops.job_call:
        call: job_queue
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          ended: true
          once_at_rest: true
        board: "{{ __job.board }}"
      when: __job.has_job and __job.wait_queue

    - name: Wait
      dflash.ops.fleet_report: {part: live}
      run_once: true

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
