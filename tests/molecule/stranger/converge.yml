---
- name: Run a server and a trainer side by side
  hosts: gpu_boxes
  gather_facts: false
  vars:
    deploy_src: "{{ playbook_dir }}/../job"
    launch_command: python3 train.py
    launch_ready_log: ^ready
  tasks:
    - name: The server
      ansible.builtin.include_tasks: tasks/restart.yml
      vars:
        job_name: serve
        job_gpus: 0
        stop_programs: [~/old/train.py]
        stop_shm_patterns: [dflash_shard_*]
        launch_args: --port 8000
        launch_env: {NAME: serve, MODEL: large}
        launch_label: nightly

    - name: The trainer
      ansible.builtin.include_tasks: tasks/restart.yml
      vars:
        job_name: train
        job_gpus: 1
        launch_env: {NAME: train}
