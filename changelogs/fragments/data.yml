---
major_changes:
  - "``dfops push`` sends data to the working folder, where it stays, and ``dfops fetch`` lists a run's files or code,
    or copies them home. Both go on after an interruption, and need only Python on the host."
  - "``dfops exec`` runs a command in the job's folder and environment, and ``dfops shell`` opens a shell there."
  - "``dfops prune`` lists what runs' files and environments take, and deletes those of runs that you name
    or that are old."
minor_changes:
  - AWX has the templates ``dflash.ops files`` and ``dflash.ops prune``.
  - "``logs --fetch`` goes on after an interruption, and skips a log that it has already."
breaking_changes:
  - "``logs_fetch_dir`` needs a connection that runs a program on the controller, as ``ssh``, ``local`` and
    ``dflash.ops.pct`` do. With ``paramiko_ssh``, change to ``ssh``."
