---
# Registered by the role's first task. This stands in only when --start-at-task or --step has passed over that.
__job: "{{ undef(hint='run the role from its first task, Read the settings') }}" # noqa: var-naming[no-role-prefix]
# A playbook sets this to values that override the settings.
__order: {} # noqa: var-naming[no-role-prefix]
