---
# A change of direction on a rented 4-GPU machine: end the extraction, and serve a model instead.
all:
  hosts:
    rented:
      ansible_host: gpu.example
      ansible_port: 40022
      ansible_user: root

      job_name: generate
      job_gpus: 0-3
      job_state_dir: /workspace/dflash-ops  # the home folder is erased when the pod stops
      job_login_env: true  # HF_HOME and the virtual environment come from .bashrc

      stop_programs: [extract_hidden_states, monitor.py]
      stop_shm_patterns: [dflash_shard_*]
      stop_cuda_probe: true
      stop_set_aside: [/workspace/hidden_states]
      stop_set_aside_reason: extracted from responses that the target model did not write

      # The server is installed already, so there is no deploy_src.
      launch_command: python3 -m sglang.launch_server --model-path /workspace/model --tp 4 --port 30000
      launch_ready_url: http://127.0.0.1:30000/health
      launch_ready_timeout: 900
