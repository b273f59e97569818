---
release_summary: >-
  A run now keeps its files, packages and numbers, and they come back with it. Experiments can be queued on the hosts, data
  and results travel without ssh, and a warm start skips the wait for imports. Jobs that 1.0.0 and 1.1.0 started can be seen,
  stopped and gone back to. Read the breaking changes before you upgrade: each has its upgrade step.
