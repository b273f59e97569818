---
scenario:
  name: pivot
provisioner:
  options:
    extra-vars: "@${MOLECULE_SCENARIO_DIRECTORY}/../job.yml"
