---
- name: Submit the job to the queue
  hosts: "{{ lookup('dflash.ops.job_hosts', whole=true) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_pipelining: true
  tasks:
    - name: Find the job's hosts
      dflash.ops.fleet_gate: {begins: submit}
      run_once: true
      register: __plan

    - name: Stage, and submit
      ansible.builtin.import_tasks: tasks/submit.yml
