---
# A host that fails stays in the play, so that it can be rolled back and shown in the summary. failed.yml fails it.
- name: Stage
  when: inventory_hostname in __plan.hosts
  block:
    - name: Read the settings
      dflash.ops.job_settings:
      register: __job

    - name: Deploy
      ansible.builtin.import_role:
        name: dflash.ops.deploy
        tasks_from: deploy.yml
        rolespec_validate: false
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}
