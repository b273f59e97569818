---
- name: Bring a run's files home
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Read the settings
      dflash.ops.job_settings: {verb: fetch}
      register: __job

    - name: List the files
      dflash.ops.job_call:
        call: job_files
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          run: "{{ __job.fetch_run | string }}"
          paths: "{{ __job.fetch_paths }}"
          code: "{{ __job.fetch_code }}"
        board: "{{ __job.board }}"
      when: __job.has_job

    - name: Copy them
      dflash.ops.job_call:
        call: job_fetch
        options:
          name: "{{ __job.job_name | string }}"
          state_dir: "{{ __job.job_state_dir | string }}"
          code: "{{ __job.fetch_code }}"
          dir: "{{ __job.fetch_dir | string }}"
        board: "{{ __job.board }}"
      when: __job.has_job and __job.fetch_dir != ""

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
