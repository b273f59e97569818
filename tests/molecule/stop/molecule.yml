---
scenario:
  name: stop
