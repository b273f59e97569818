---
- name: Stop the job
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_gate: {begins: stop}
      run_once: true
      register: __plan

    - name: Stop
      when: inventory_hostname in __plan.hosts
      block:
        - name: Read the settings
          dflash.ops.job_settings:
          register: __job

        - name: Stop
          ansible.builtin.import_role:
            name: dflash.ops.stop
            tasks_from: stop.yml
            rolespec_validate: false

        - name: Set aside
          ansible.builtin.import_role:
            name: dflash.ops.stop
            tasks_from: set_aside.yml
            rolespec_validate: false
      rescue:
        - name: Note the failure
          dflash.ops.fleet_report: {part: failure}

    - name: Report
      ansible.builtin.import_tasks: tasks/finish.yml
