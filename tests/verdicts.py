"""Trials on made-up numbers, through the collection's own decisions."""

import itertools
import math
import random
from collections import Counter

from plugins.plugin_utils._fleet import _trials, _verdicts
from plugins.plugin_utils._fleet._trial_records import HostTrial, Rules

RULES = Rules("v", "higher", "window", None, 10, 50, 6, 900, None, None, "unless_worse", variants=())


def _heavy_tails(rng):
    """Student's t with 3 degrees of freedom."""
    while True:
        yield rng.gauss(0, 1) / math.sqrt(sum(rng.gauss(0, 1) ** 2 for _ in range(3)))


def _slow_runs(rng):
    """One run in ten shares its machine with a neighbour."""
    while True:
        yield (rng.gauss(0, 1) - 5 * (rng.random() < 0.1)) / math.sqrt(1 + 25 * 0.09)


def _wandering(rng):
    """Each run keeps 0.7 of the last one's deviation."""
    level = rng.gauss(0, 1)
    while True:
        yield (level := 0.7 * level + rng.gauss(0, math.sqrt(1 - 0.7**2)))


# Each gives the deviations of a job's runs in turn, in units of the noise.
NOISES = {
    "normal": lambda rng: (rng.gauss(0, 1) for _ in itertools.count()),
    "heavy tails": _heavy_tails,
    "a slow run in ten": _slow_runs,
    "wandering": _wandering,
    "drift of half the noise a run": lambda rng: (rng.gauss(0, 1) - number / 2 for number in itertools.count()),
}


def window(value, run="new", **fields):
    """``value`` is that of ``v``, a mapping of several, or a whole window."""
    if isinstance(value, dict) and "id" in value:
        return value
    values = {} if value is None else value if isinstance(value, dict) else {"v": value}
    logged = {"count": 50, "reached": 60} if values else {"count": 0, "reached": 0}
    plain = dict.fromkeys(("resumed", "short", "finished", "alarm"), False)
    unknown = dict.fromkeys(("so_far", "step", "total", "diverged"))
    return {
        "id": run,
        "values": values,
        "origin": 0,
        "seconds": 1,
        "skipped": {},
        **plain,
        **unknown,
        **logged,
        **fields,
    }


def host(*repeats, rules=RULES, others=()):
    windows = [window(each, str(number)) for number, each in enumerate(repeats)]
    logged = {
        name: {"kind": _KINDS[name], "unit": "", "last": 1, "count": 2} for each in windows for name in each["values"]
    }
    groups = [
        [window(each, f"{group}-{number}") for number, each in enumerate(runs)] for group, runs in enumerate(others)
    ]
    hold = [name for name in logged if name != "v"]
    return HostTrial(rules, "0", can_repeat=True, logged=logged, hold=hold, repeats=windows, others=groups)


_KINDS = {"v": "other", "loss": "loss"}


def trial_of(baseline, run):
    """Take a trial to its end. ``run`` gives the values of the side with this label, and None is the baseline."""
    trial = _trials.begin({"a": host(*baseline)}, True)
    while trial.queue:
        label = trial.queue.pop()
        trial.on_baseline = label is None
        trial.current.samples.insert(0, _trials.sample({"a": window(run(label))}, trial))
        trial.current.runs.append("new")
        trial.queue = _verdicts.next_runs(trial)
        trial.repeats += len(trial.queue)
    return trial


def rates(deviations, noise, change, trials, known=1, seed=0):
    """How often each verdict comes, and the mean number of runs, for a change of so many times the noise.

    The job has ``known`` runs so far. Its loss is held, has the same noise, and does not change.
    """
    rng, tally = random.Random(f"{seed} {noise} {change} {known}"), Counter()
    for _ in range(trials):
        of_the_metric, of_the_loss = deviations(rng), deviations(rng)

        def run(label, of_the_metric=of_the_metric, of_the_loss=of_the_loss):
            level = 1 if label is None else 1 + change * noise
            return {"v": 1000 * level * (1 + noise * next(of_the_metric)), "loss": 2 * (1 + noise * next(of_the_loss))}

        trial = trial_of([run(None) for _ in range(known)][::-1], run)
        tally.update({_verdicts.judge(trial, "").verdict: 1, "runs": 1 + trial.repeats, "one run": not trial.repeats})
    return Counter({name: count / trials for name, count in tally.items()})
