---
- name: Start each job again that is crashed or lost
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_gate: {begins: heal}
      run_once: true
      register: __plan

    - name: See how each job stands
      when: inventory_hostname in __plan.hosts
      block:
        - name: Read the settings
          dflash.ops.job_settings:
          register: __job

        - name: Read the newest run
          dflash.ops.job_info:
            name: "{{ __job.job_name | string }}"
            state_dir: "{{ __job.job_state_dir | string }}"
            run: current
            board: "{{ __job.board }}"
      rescue:
        - name: Note the failure
          dflash.ops.fleet_report: {part: failure}

    - name: Decide which jobs need healing
      dflash.ops.fleet_gate: {decides: broken_jobs}
      run_once: true
      register: __broken

    - name: Heal them in turn
      ansible.builtin.include_tasks: tasks/heal_job.yml
      loop: "{{ __broken.jobs }}"
      loop_control: {loop_var: __broken_job}

    - name: Decide which queues have lost their runner
      dflash.ops.fleet_gate: {decides: queues}
      run_once: true
      register: __next

    - name: Go on with those
      ansible.builtin.import_tasks: tasks/go_on.yml

    - name: See whether any job has failed
      dflash.ops.fleet_gate: {decides: all_jobs}
      run_once: true
      register: __next

    - name: Report and end, if none has
      ansible.builtin.import_tasks: tasks/end_if_over.yml

    - name: Otherwise report, and fail its hosts
      ansible.builtin.include_tasks: tasks/failed.yml
