---
scenario:
  name: stranger
