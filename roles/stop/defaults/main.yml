---
# Written by `make docs` from plugins/module_utils/_base/_settings.py. Edit that file instead.
stop_signal: TERM
stop_grace: 40
stop_timeout: 120
stop_whole_tree: false
stop_shm_path: /dev/shm
stop_gpu_max_used_mib: 512
stop_gpu_timeout: 60
stop_gpu_processes_only: false
stop_cuda_probe: false
