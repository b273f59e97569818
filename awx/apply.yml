---
- name: Create or update the objects of dflash.ops in AWX
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - site.yml
    - controller.yml
  vars:
    ansible_pipelining: true
    # Any other variable of infra.controller_configuration, such as controller_notifications, needs that collection.
    __understood:
      - controller_projects
      - controller_inventories
      - controller_inventory_sources
      - controller_templates
      - controller_workflows
      - controller_schedules
      - controller_hostname
      - controller_username
      - controller_password
      - controller_oauthtoken
      - controller_validate_certs
      - controller_request_timeout
      - controller_config_file
      - controller_configuration_async_retries
  tasks:
    - name: Check that the site's settings are given
      ansible.builtin.assert:
        that: dflash_awx_scm_url | length > 0 and dflash_awx_machine_credential | length > 0
        fail_msg: Set dflash_awx_scm_url and dflash_awx_machine_credential, in awx/site.yml or with -e.
        quiet: true

    - name: Prepare a training repository to be the project
      ansible.builtin.include_tasks: tasks/repository.yml
      when: dflash_awx_checkout | default('') | length > 0

    - name: See whether the configuration needs infra.controller_configuration
      ansible.builtin.set_fact:
        __dispatch: >-
          {{ dflash_awx_dispatch | default(false) | bool
             or query('ansible.builtin.varnames', '^controller_') | difference(__understood) | length > 0 }}

    - name: Apply the configuration with the modules of awx.awx
      ansible.builtin.include_tasks: tasks/objects.yml
      when: not __dispatch

    - name: Apply the configuration with infra.controller_configuration
      ansible.builtin.include_role:
        name: infra.controller_configuration.dispatch
      when: __dispatch
