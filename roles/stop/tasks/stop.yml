---
- name: Kill
  ansible.builtin.import_tasks: kill.yml

- name: Remove its shared memory
  dflash.ops.shm_clean:
    name: "{{ __job.job_name | string }}"
    state_dir: "{{ __job.job_state_dir | string }}"
    patterns: "{{ __job.stop_shm_patterns }}"
    path: "{{ __job.stop_shm_path }}"
    board: "{{ __job.board }}"
  register: stop_result

# Its result is that of the whole stop, so it is changed if anything was stopped or removed.
- name: Prove its GPUs free, and sum up the stop
  dflash.ops.gpu_free_check:
    gpus: "{{ __order.gpus | default(__job.job_gpus) }}"
    max_used_mib: "{{ __job.stop_gpu_max_used_mib }}"
    timeout: "{{ __job.stop_gpu_timeout }}"
    processes_only: "{{ __job.stop_gpu_processes_only }}"
    cuda_probe: "{{ __job.stop_cuda_probe }}"
    nvidia_smi: "{{ __job.job_nvidia_smi | string }}"
    board: "{{ __job.board }}"
  register: stop_result
