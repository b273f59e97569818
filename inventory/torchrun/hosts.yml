---
# One torchrun job over two hosts. Each run is told its rank, the host count and the first host's address.
# job_rank makes those the same from AWX, which sorts hosts by name. The group is not all, where AWX would keep a
# setting in force after you delete it.
ddp:
  hosts:
    node-1.example: {job_rank: 0}
    node-2.example: {job_rank: 1}
  vars:
    job_name: ddp
    job_python: ~/venv/bin/python
    job_metrics:
      loss: loss=([0-9.]+)

    deploy_src: "{{ playbook_dir }}/../examples/torchrun"

    stop_programs: [train_ddp.py]

    launch_command: >-
      torchrun --nnodes "$DFLASH_HOST_COUNT" --node-rank "$DFLASH_RANK"
      --master-addr "$DFLASH_FIRST_ADDR" --master-port 29500 --nproc-per-node 1 train_ddp.py
      --checkpoints checkpoints
    launch_resume_args: --resume
    # Every rank logs this. The master port would not do: it listens before any peer has joined.
    launch_ready_log: step=\d+
