---
major_changes:
  - Each host has a queue of experiments, which runs them side by side on free GPUs with no controller, and ranks them.
    See ``submit``, ``sweep --detach``, ``queue``, ``cancel`` and ``wait --queue``.
minor_changes:
  - A pivot, stop, rollback or trial pauses the queue, ``resume`` goes on with it, and ``heal`` does so after a reboot.
    ``status`` tells how it stands.
  - An entry of the queue shows in ``history``, and its label or id works in ``logs``, ``diff``, ``rollback`` and
    ``--from``.
  - The guard's notifications also get the events ``queue_paused`` and ``queue_finished``.
