"""Real PyTorch jobs."""

from importlib.util import find_spec

import pytest
from support import require

TRAINER = """
    import setproctitle, torch
    import torch.distributed as dist

    def rename(_worker):
        setproctitle.setproctitle("VLLM::Worker")

    if __name__ == "__main__":
        rank = os.environ.get("RANK", "0")
        if "RANK" in os.environ:
            dist.init_process_group("gloo")
        asked = []
        on(signal.SIGTERM, lambda: asked.append(True))
        loader = torch.utils.data.DataLoader(
            range(10**6), num_workers=1, multiprocessing_context=sys.argv[1], worker_init_fn=rename
        )
        batches = iter(loader)
        next(batches)
        ready(f"ready{rank}")
        while not asked:
            time.sleep(0.01)
        # More batches than were prefetched, so this fails unless the workers are still there.
        total = sum(next(batches) for _ in range(20))
        if dist.is_initialized():
            dist.all_reduce(total)
            dist.destroy_process_group()
        torch.save(total, f"checkpoint{rank}")
        print("saved", rank)
"""
TORCHRUN = (
    "torchrun --nnodes 1 --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
)


@pytest.mark.parametrize(
    ("managed", "command", "ranks"),
    [
        (False, "python trainer.py spawn", 1),
        (True, "python trainer.py fork", 1),
        (False, f"{TORCHRUN} trainer.py fork", 2),
        (True, f"{TORCHRUN} trainer.py fork", 2),
    ],
    ids=["by-hand-spawn", "managed-fork", "by-hand-torchrun", "managed-torchrun"],
)
def test_a_trainer_saves_and_nothing_is_left(yard, managed, command, ranks):
    require(find_spec("torch") and find_spec("setproctitle"), "torch or setproctitle is not installed")
    yard.script("trainer.py", TRAINER)
    line = f"export GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1; {command} 2>&1 | tee log"
    (yard.launch if managed else yard.start)(line)
    trainers = {yard.pid(f"ready{rank}") for rank in range(ranks)}

    result = yard.stop(jobs=["dflash"]) if managed else yard.stop("trainer.py")

    assert not yard.living()
    assert all(yard.has(f"checkpoint{rank}") for rank in range(ranks)), yard.read("log")
    assert yard.read("log").count("saved") == ranks
    assert {entry["pid"] for entry in result["stopped"] if entry["main"]} == trainers
    assert [entry["command"] for entry in result["stopped"]].count("VLLM::Worker") == ranks
    assert result["signal"] == "TERM"


def test_a_renamed_process_is_matched_by_its_title(yard):
    require(find_spec("setproctitle"), "setproctitle is not installed")
    yard.script("engine.py", "import setproctitle; setproctitle.setproctitle('YARD::EngineCore_DP0'); ready(); idle()")
    yard.start("python engine.py")
    yard.pid()

    assert yard.stop(programs=["YARD::EngineCore*"])["stopped"][0]["command"] == "YARD::EngineCore_DP0"
    assert not yard.living()
