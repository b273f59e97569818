---
# Written by `make docs` from plugins/module_utils/_base/_settings.py. Edit that file instead.
launch_ready_log_on: all
launch_ready_timeout: 600
launch_warm: false
launch_warm_idle: 7200
