---
# Included in place of more work. A condition would print a "skipping" line for every host.
[]
