---
major_changes:
  - With no ready check, a run is ready at its first step or metric, after 5 idle seconds, or after two minutes of
    silent work. One that is still busy starting is not.
  - A play refuses to stop or replace a live run with another ``job_project``. ``dfops init`` writes a random one, names
    the job after its folder and script, sets no ``stop_programs``, and also takes a whole command after ``--``.
breaking_changes:
  - A job with no ready check is no longer ready after 5 seconds whatever it does. To have that back, set
    ``launch_settle`` to 5.
  - The shipped code leads ``PYTHONPATH``. To use another copy of it, set ``PYTHONPATH`` inside ``launch_command``.
  - A match of ``stop_programs`` or ``stop_regexes`` that holds only GPUs outside ``job_gpus`` is spared, also by
    ``clear``. To stop it, add its GPUs.
  - Stage refuses if the GPUs would stay busy after the stop. If their holder leaves in time, set ``pivot_force``.
  - Tracebacks do not match ``launch_ready_log``. Stage refuses that setting with ``conda run``, until you add
    ``--no-capture-output``.
minor_changes:
  - With ``status_all``, or ``dfops status --all``, status lists every live job and the other holders of GPUs.
  - With ``job_login_env``, the job gets the environment of a login at a terminal.
  - With ``job_state_dir`` set to ``auto``, as ``dfops init`` does, a rented pod keeps its state on its volume.
  - The arguments of ``dfops init`` go into ``launch_command``, so that those of a pivot add to them. The summary shows
    a command that has changed.
  - The first deploy names what git's rules leave out, and so does a crash that names such a file.
  - A small process that was on a GPU before counts within ``stop_gpu_max_used_mib``.
  - Errors name the remedy for a new host key, a proxy that needs a terminal, and a broken Python.
security_fixes:
  - Values after names such as ``--api-key`` and ``WANDB_API_KEY=`` are hidden in commands, diffs, logs and evidence.
  - The values of ``--env`` stay off Ansible's command line.
  - Git's global rules apply in a folder that is no repository, so a ``.env`` that they ignore is not shipped.
bugfixes:
  - A run that crashes just after its ready line fails the pivot.
  - A restart loop that was typed at a shell's prompt fails the stop.
  - Ray's daemons do not get the first signal, so the driver can save.
  - Jetson's UUIDs, WSL2's ``nvidia-smi``, and ``dfops`` in the C locale work.
  - In ``deploy_exclude``, ``[^0-9]``, ``[[:digit:]]`` and backslashes mean what they do to git.
