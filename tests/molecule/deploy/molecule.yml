---
scenario:
  name: deploy
