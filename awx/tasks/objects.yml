---
# An entry of controller.yml holds its module's options. They go in as module_defaults, since Ansible warns about a
# template in the place of a task's arguments.
- name: Objects
  module_defaults:
    group/awx.awx.controller:
      controller_host: "{{ controller_hostname | default(omit, true) }}"
      controller_username: "{{ controller_username | default(omit, true) }}"
      controller_password: "{{ controller_password | default(omit, true) }}"
      controller_oauthtoken: "{{ controller_oauthtoken | default(omit, true) }}"
      controller_config_file: "{{ controller_config_file | default(omit, true) }}"
      request_timeout: "{{ controller_request_timeout | default(omit, true) }}"
      validate_certs: "{{ controller_validate_certs | default(omit) }}"
  block:
    - name: Galaxy credentials, without which a project's sync installs no collection
      awx.awx.organization:
        name: "{{ dflash_awx_organization }}"
        galaxy_credentials: "{{ dflash_awx_galaxy_credentials }}"
      when: dflash_awx_galaxy_credentials | default([]) | length > 0

    - name: Projects
      awx.awx.project:
        name: "{{ item.name }}"
      module_defaults:
        # Without the blanks: the module would look a blank credential up, and find every credential.
        awx.awx.project: "{{ item | dict2items | rejectattr('value', 'eq', '') | items2dict }}"
      loop: "{{ controller_projects }}"
      loop_control: &by_name
        label: "{{ item.name }}"

    - name: Inventories
      awx.awx.inventory:
        name: "{{ item.name }}"
      module_defaults:
        awx.awx.inventory: "{{ item }}"
      loop: "{{ controller_inventories }}"
      loop_control: *by_name

    - name: Inventory sources
      awx.awx.inventory_source:
        name: "{{ item.name }}"
      module_defaults:
        awx.awx.inventory_source: "{{ item | dict2items | rejectattr('key', 'in', ['wait', 'interval']) | items2dict }}"
      loop: "{{ controller_inventory_sources }}"
      loop_control: *by_name

    - name: Sync the inventory
      awx.awx.inventory_source_update:
        name: "{{ item.name }}"
        inventory: "{{ item.inventory }}"
        organization: "{{ item.organization | default(omit) }}"
        wait: "{{ item.wait | default(true) }}"
        interval: "{{ item.interval | default(omit) }}"
      changed_when: false
      when: item.state | default('present') != 'absent'
      loop: "{{ controller_inventory_sources }}"
      loop_control: *by_name

    - name: Job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
      module_defaults:
        awx.awx.job_template: "{{ item }}"
      loop: "{{ controller_templates }}"
      loop_control: *by_name

    - name: Workflows
      awx.awx.workflow_job_template:
        name: "{{ item.name }}"
      module_defaults:
        awx.awx.workflow_job_template: >-
          {{ item | dict2items | rejectattr('key', 'eq', 'simplified_workflow_nodes') | items2dict }}
      loop: "{{ controller_workflows }}"
      loop_control: *by_name

    - name: Workflow nodes
      awx.awx.workflow_job_template_node: &node
        workflow_job_template: "{{ item.0.name }}"
        organization: "{{ item.0.organization }}"
        identifier: "{{ item.1.identifier }}"
      module_defaults:
        awx.awx.workflow_job_template_node: "{{ item.1 | dict2items | rejectattr('key', 'in', __links) | items2dict }}"
      vars:
        __links: [success_nodes, failure_nodes, always_nodes]
      when: item.0.state | default('present') != 'absent'
      loop: &nodes "{{ controller_workflows | subelements('simplified_workflow_nodes', skip_missing=true) }}"
      loop_control: &by_node
        label: "{{ item.0.name }}: {{ item.1.identifier }}"

    - name: Links between the nodes, now that all exist
      awx.awx.workflow_job_template_node:
        <<: *node
        success_nodes: "{{ item.1.success_nodes | default([]) }}"
        failure_nodes: "{{ item.1.failure_nodes | default([]) }}"
        always_nodes: "{{ item.1.always_nodes | default([]) }}"
      when:
        - item.0.state | default('present') != 'absent'
        - item.1.state | default('present') != 'absent'
        - item.1.keys() | intersect(['success_nodes', 'failure_nodes', 'always_nodes']) | length > 0
      loop: *nodes
      loop_control: *by_node

    - name: Schedules
      awx.awx.schedule:
        name: "{{ item.name }}"
      module_defaults:
        awx.awx.schedule: "{{ item }}"
      loop: "{{ controller_schedules | default([]) }}"
      loop_control: *by_name
