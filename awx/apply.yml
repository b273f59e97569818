---
- name: Create or update the objects of dflash.ops in AWX
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - site.yml
    - controller.yml
  tasks:
    - name: Check that the site's settings are given
      ansible.builtin.assert:
        that: dflash_awx_scm_url | length > 0 and dflash_awx_machine_credential | length > 0
        fail_msg: Set dflash_awx_scm_url and dflash_awx_machine_credential, in awx/site.yml or with -e.
        quiet: true

    - name: Apply the configuration
      ansible.builtin.include_role:
        name: infra.controller_configuration.dispatch
