---
scenario:
  name: launch
  test_sequence: [prepare, converge, idempotence, verify]
