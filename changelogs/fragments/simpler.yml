---
breaking_changes:
  - A file that does not compile now refuses a pivot, unless the last good run had that same file. With no good run, it
    refuses if the command names it or a job would be stopped. Fix such a file, or list it in ``deploy_exclude``.
  - The ``tower_*`` variables are no longer read. Use an AWX that sets ``awx_*``.
  - The module ``job_stop`` no longer takes ``pivot``, ``pivot_age``, ``owed``, ``reject`` or ``prepare_only``, which
    only the playbooks could use. Remove them from your task.
  - The wheel needs ansible-core 2.15 to 2.22. Beside a newer one, install it with pipx or ``uv tool``.
minor_changes:
  - Summaries, history files and fetched logs are never shipped, also where they lie in ``deploy_src``. Each JSON file
    has the key ``generator`` for that.
  - Under ``dfops``, messages name its verbs, and each failure and warning is shown once.
