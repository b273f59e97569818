---
# What the scenarios share. test_scenarios.py makes the hosts, and says where their inventory and the collection are.
prerun: false # It would install a copy of the collection, and later runs would test that.
driver:
  name: default
platforms: []
provisioner:
  name: ansible
  env:
    ANSIBLE_COLLECTIONS_PATH: ${LAB_COLLECTIONS}
    ANSIBLE_PIPELINING: "true"
  inventory:
    links:
      hosts: ${LAB_INVENTORY}
verifier:
  name: testinfra
  directory: ${MOLECULE_SCENARIO_DIRECTORY}
  options: {v: true, p: "no:cacheprovider"}
scenario:
  test_sequence: [converge, idempotence, verify]
