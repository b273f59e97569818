---
- name: Free the machine
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the hosts
      dflash.ops.fleet_gate: {begins: clear}
      run_once: true
      register: __plan

    - name: Clear
      block:
        - name: Read the settings
          dflash.ops.job_settings:
          register: __job

        - name: Stop what is named
          ansible.builtin.import_role:
            name: dflash.ops.stop
            tasks_from: stop.yml
            rolespec_validate: false
          when: __job.names_something

        - name: Otherwise only see who holds the GPUs
          dflash.ops.gpu_free_check:
            gpus: "{{ __job.job_gpus }}"
            max_used_mib: "{{ __job.stop_gpu_max_used_mib }}"
            processes_only: "{{ __job.stop_gpu_processes_only }}"
            nvidia_smi: "{{ __job.job_nvidia_smi | string }}"
            wait: 0
            board: "{{ __job.board }}"
          when: not __job.names_something
      rescue:
        - name: Note the failure
          dflash.ops.fleet_report: {part: failure}

    - name: Report
      ansible.builtin.import_tasks: tasks/finish.yml
