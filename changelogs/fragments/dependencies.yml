---
major_changes:
  - >-
    ``deploy_requirements`` names a ``requirements.txt``, ``pyproject.toml`` or ``uv.lock``. Stage builds an environment
    from it with uv or pip, while the old job runs. Each run keeps its own, so a rollback undoes an upgrade, and ``diff``
    shows the versions that changed. ``dfops init`` writes it where the project has such a file.
minor_changes:
  - >-
    ``deploy_system_packages`` lets that environment see the packages of ``job_python``, such as the PyTorch of a rented
    machine's image.
security_fixes:
  - The user name and password in an ``http`` or ``https`` URL are hidden in logs, diffs and errors.
