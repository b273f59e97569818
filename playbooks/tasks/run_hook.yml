---
- name: Hook
  block:
    - name: Run the hook {{ __hook }}
      # Older cores evaluate this path again, without a host, to find what the file imports. The defaults are for them.
      ansible.builtin.include_tasks: "{{ __files[inventory_hostname | default('')] | default('') }}"
      when: inventory_hostname in __files
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure, hook: "{{ __hook }}"}
