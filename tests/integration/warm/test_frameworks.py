"""The real libraries give the same losses from a spare, bit for bit."""

import importlib.util
import os
import re
import signal
import subprocess
import sys

import pytest
from support import require, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

END = """
    print("ready", flush=True)
    time.sleep(600)
if __name__ == "__main__":
    main()
"""
PLAIN = """
import os, sys, time
os.environ["OMP_NUM_THREADS"] = "1"
import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, TensorDataset
def main():
    rank = int(os.environ.get("RANK", 0))
    torch.manual_seed(rank)
    model, rows = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Dropout()), TensorDataset(torch.randn(40, 4))
    if "RANK" in os.environ:
        dist.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for (batch,) in DataLoader(rows, 8, shuffle=True, num_workers=1, multiprocessing_context=sys.argv[1]):
        (loss := model(batch).square().mean()).backward()
        optimizer.step()
        os.write(1, f"bits {rank} {torch.get_num_threads()} {loss.item().hex()}\\n".encode())
    if "RANK" in os.environ:
        dist.barrier()
"""
TRAINER = """
import time
import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments, set_seed
def main():
    set_seed(1)
    model = GPT2LMHeadModel(GPT2Config(vocab_size=64, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0))
    model.register_forward_hook(lambda _model, _given, out: print("\\nbits", out.loss.item().hex()))
    rows = [{"input_ids": row, "labels": row} for row in torch.randint(64, (64, 16))]
    Trainer(model, TrainingArguments("out", max_steps=5, use_cpu=True, save_strategy="no"), train_dataset=rows).train()
"""
LIGHTNING = """
import os, time
import lightning, torch
class Line(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)
    def training_step(self, batch):
        loss = self.layer(batch).square().mean()
        os.write(1, f"\\nbits {self.global_rank} {loss.item().hex()}\\n".encode())
        return loss
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)
def main():
    lightning.seed_everything(1)
    trainer = lightning.Trainer(devices=2, max_steps=5, logger=False, enable_checkpointing=False)
    trainer.fit(Line(), torch.utils.data.DataLoader(torch.randn(80, 4), 8, shuffle=True))
"""
JOBS = {
    "fork": ("torch", PLAIN, "python train.py fork", 1, 5),
    "spawn": ("torch", PLAIN, "python train.py spawn", 1, 5),
    "torchrun": ("torch", PLAIN, "torchrun --standalone --nproc-per-node 2 train.py fork", 3, 10),
    "trainer": ("transformers", TRAINER, "python train.py", 1, 5),
    "trainer under torchrun": ("transformers", TRAINER, "torchrun --standalone --nproc-per-node 1 train.py", 2, 5),
    "lightning": ("lightning", LIGHTNING, "python train.py", 2, 10),
}


@pytest.mark.parametrize("name", JOBS)
def test_warm_and_cold_give_the_same_losses(job, name):
    library, script, command, pythons, count = JOBS[name]
    require(importlib.util.find_spec(library), f"{library} is not installed")
    job.options.update(python=sys.executable, command=command, env={"GLOO_SOCKET_IFNAME": "lo"})
    job.write("train.py", script + END)
    job.warm_up(spares=pythons)
    cold = sorted(re.findall("^bits .*", job.log, re.MULTILINE))
    spares = {each["pid"] for each in job.status()["spares"]}
    job.write("train.py", f"{script}{END}# An edit.\n")

    cold_stop = job.kill()["stopped"]

    said = job.start(args=["--new"])

    assert said.startswith("warm start") and "cold" not in said
    assert sorted(re.findall("^bits .*", job.log, re.MULTILINE)) == cold and len(cold) == count
    stopped = job.kill()["stopped"]
    assert spares <= {each["pid"] for each in stopped}
    assert [each["pid"] in spares for each in stopped if each["main"]] == [True for each in cold_stop if each["main"]]


def test_py_spy_and_an_abort_show_the_scripts_own_stack(job):
    job.write("train.py", "import heavy, time\ndef stuck():\n    print('ready')\n    time.sleep(600)\nstuck()")
    job.options.update(env={"PYTHONFAULTHANDLER": "1"}, command="ulimit -c 0; exec python train.py")
    job.warm_up()
    assert job.restart().startswith("warm")
    pid = job.status()["run"]["pid"]

    spy = [os.path.join(os.path.dirname(sys.executable), "py-spy"), "dump", "--nonblocking", "--pid", str(pid)]
    dump = subprocess.run(spy, capture_output=True, text=True, check=True).stdout
    os.kill(pid, signal.SIGABRT)

    assert re.findall(r"(\S+) \((\S+):\d+\)", dump) == [("stuck", "train.py"), ("<module>", "train.py")]
    wait_for(lambda: "line 4 in stuck" in job.log)
