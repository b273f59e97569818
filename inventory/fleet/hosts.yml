---
# A template: 5 target and 3 drafter hosts, on plain SSH and in Proxmox containers. Put your own names here.
target:
  hosts:
    target-1.example:
    target-2.example:
    target-3.example:
    target-4.example:
    target-5.example:
drafter:
  hosts:
    drafter-1.example:
      ansible_user: trainer
    drafter-2.example:
      ansible_connection: dflash.ops.pct
      ansible_host: pve.example
      proxmox_vmid: 200
    drafter-3.example:
      ansible_connection: dflash.ops.pct
      ansible_host: pve.example
      proxmox_vmid: 201
