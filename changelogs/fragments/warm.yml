---
major_changes:
  - With ``launch_warm``, a spare Python does the job's leading imports before the next start, which so reaches its first
    step sooner. A spare ends after ``launch_warm_idle``.
