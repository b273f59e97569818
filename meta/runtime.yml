---
requires_ansible: ">=2.15.0"
plugin_routing:
  modules:
    gpu_free_check:
      action_plugin: dflash.ops.job_call
    job_check:
      action_plugin: dflash.ops.job_call
    job_info:
      action_plugin: dflash.ops.job_call
    job_release:
      action_plugin: dflash.ops.job_call
    job_set_aside:
      action_plugin: dflash.ops.job_call
    job_start:
      action_plugin: dflash.ops.job_call
    job_stop:
      action_plugin: dflash.ops.job_call
    job_wait:
      action_plugin: dflash.ops.job_call
    process_kill:
      action_plugin: dflash.ops.job_call
    proxmox_gpu_info:
      action_plugin: dflash.ops.job_call
    proxmox_pct_kill:
      action_plugin: dflash.ops.job_call
    shm_clean:
      action_plugin: dflash.ops.job_call
