---
- name: Hook
  block:
    - name: Find the hook {{ __phase.title }}
      dflash.ops.role_step:
        step: hook
      register: __hook

    - name: Run the hook {{ __phase.title }}
      # The default is for older cores, as in some_hosts.yml.
      ansible.builtin.include_tasks: "{{ __hook.then | default('idle.yml') }}"
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: rescue.yml
