---
# Written by `make docs` from plugins/module_utils/_base/_settings.py. Edit that file instead.
launch_ready_log_on: all
launch_ready_timeout: 600
