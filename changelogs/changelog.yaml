---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release. The playbooks pivot, rollback, stop, deploy,
        launch, status, logs and history restart a GPU job across a fleet, on plain
        SSH hosts and in Proxmox containers, from the command line or from AWX.
    fragments:
      - 1.0.0.yml
    modules:
      - description: One decision of the collection's playbooks (private)
        name: fleet_step
        namespace: ''
      - description: Wait until NVIDIA GPUs are free, or name what holds them
        name: gpu_free_check
        namespace: ''
      - description: Check that a job could start, before the old one is stopped
        name: job_check
        namespace: ''
      - description: Report on a job's runs
        name: job_info
        namespace: ''
      - description: Stage a job's code as a release, and prove it fit to run
        name: job_release
        namespace: ''
      - description: Rename worthless output aside, once, or bring it back
        name: job_set_aside
        namespace: ''
      - description: Start a job under a supervisor
        name: job_start
        namespace: ''
      - description: Stop a job, clean its shared memory and prove its GPUs free
        name: job_stop
        namespace: ''
      - description: Wait until a job's run is ready
        name: job_wait
        namespace: ''
      - description: Read a piece of a log for the controller (private)
        name: log_piece
        namespace: ''
      - description: Stop a job's processes and see them exit
        name: process_kill
        namespace: ''
      - description: Tell which containers of a Proxmox node hold its GPUs
        name: proxmox_gpu_info
        namespace: ''
      - description: Stop a job's processes in one Proxmox container, from its node
        name: proxmox_pct_kill
        namespace: ''
      - description: One task of the collection's roles (private)
        name: role_step
        namespace: ''
      - description: Remove shared memory that nothing live holds
        name: shm_clean
        namespace: ''
      - description: One task of status, logs or history (private)
        name: watch_step
        namespace: ''
    objects:
      role:
        - description: Stage a job's code as a release, and prove it fit to run
          name: deploy
          namespace: null
        - description: Start a GPU job under a supervisor and wait until it is ready
          name: launch
          namespace: null
        - description: Report a GPU job's state, GPUs, shared memory and latest log
            line
          name: status
          namespace: null
        - description: Stop exactly one GPU job, clean its shared memory and prove
            the GPUs free
          name: stop
          namespace: null
    plugins:
      connection:
        - description: Run tasks in a Proxmox container, through SSH to its node
          name: pct
          namespace: null
      lookup:
        - description: The host pattern of the collection's playbooks
          name: job_hosts
          namespace: null
    release_date: '2026-12-25'
