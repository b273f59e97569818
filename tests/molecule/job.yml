---
job_name: train
deploy_src: "{{ lookup('env', 'MOLECULE_SCENARIO_DIRECTORY') }}/../job"
deploy_shared_paths: checkpoints
stop_programs: train.py
stop_grace: "30"
stop_cuda_probe: "No"
stop_shm_patterns: [dflash_shard_*]
launch_command: python3 train.py
launch_args: --lr 3e-4
launch_env: {NAME: train}
launch_label: ""
launch_ready_log: ^ready
launch_ready_port: null
job_gpus: 0,1
