---
major_changes:
  - A job runs in one working folder, so caches that go by a path hit after an edit. What a run writes there is moved to
    that run's own folder at the next start, and comes back with a rollback, ``resume`` or ``heal``.
  - Files that a start will see are kept first, also in shared paths and in folders that the job's arguments name. Going
    back puts a shared path as the run left it. ``job_keep_gib`` limits the copying.
  - With ``launch_from``, or ``dfops pivot --from``, new code goes on from an earlier run's files.
breaking_changes:
  - A new run no longer finds the last run's files, even if the code is the same. If your job counted on that, set
    ``launch_from`` to ``current``, or list the folder in ``deploy_shared_paths``.
  - State on hosts has format 2, which 1.1.0 cannot read. Upgrade all controllers together. Running jobs go on, and a
    rollback finds the files that they wrote in their releases.
  - A job's state folder is private to its user. If another user must read the job's output, give that folder storage
    elsewhere in ``deploy_shared_paths``.
  - Stage refuses if there is no room to keep the newest save. Free some space, or set ``job_keep_gib`` to 0.
  - A relative path in ``stop_set_aside`` is looked for in the working folder too. To mean only the home folder, begin
    it with ``~/``.
  - The job's folder and ``DFLASH_RELEASE_DIR`` are ``work/`` in the state folder, and no longer the release. A script
    that looks for a job's output in ``releases/`` should take the path from ``files`` in status or history.
minor_changes:
  - A rollback builds a pruned release again from the archive. Releases that hold a job's output are pruned too, and
    that output is moved to ``kept/``.
  - A run that has no checkpoint yet and crashes on ``launch_resume_args`` is started without them.
  - If a job has resume arguments and no handler for the stop's signal, a stop lets a save that is under way end.
  - The summary and the guard's event say when a run was started again with no resume arguments.
  - A path in ``stop_set_aside`` that does not exist gets a warning.
bugfixes:
  - A stop during the build of a PyTorch extension removes its ``lock``, on which every later start hung.
  - A job under ansible-runner 2.4.0 or 2.4.1 no longer hangs when a call to a host takes over 7 seconds.
