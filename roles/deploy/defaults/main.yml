---
# Written by `make docs` from plugins/module_utils/_base/_settings.py. Edit that file instead.
deploy_gitignore: false
deploy_system_packages: false
deploy_check_timeout: 300
deploy_keep: 10
deploy_max_mib: 1024
deploy_max_files: 100000
