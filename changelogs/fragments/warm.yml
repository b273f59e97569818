---
major_changes:
  - With ``launch_warm``, a spare Python does the job's leading imports before the next start, which then reaches its
    first step in well under half the time.
