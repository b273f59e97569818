---
demo_role: --role target --port {{ demo_port }}
launch_ready_port: "{{ demo_port }}"
