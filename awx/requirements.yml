---
# Only for apply.yml. The playbooks that AWX runs need no other collection.
collections:
  - name: awx.awx
  - name: infra.controller_configuration
    version: ">=2.9.0"
