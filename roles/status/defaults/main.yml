---
# Written by `make docs` from plugins/module_utils/_base/_settings.py. Edit that file instead.
status_all: false
