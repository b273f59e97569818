# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""An example job for torchrun: fits a line across all ranks, and saves a checkpoint when it gets TERM.

The ranks agree on when to stop, so the save needs all of them alive, and their DataLoader workers too.
"""

from __future__ import annotations

import argparse
import os
import signal
import threading
import time

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, TensorDataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.05)
    parser.add_argument("--workers-by", choices=("fork", "spawn"), default="fork", help="how DataLoader starts them")
    options = parser.parse_args()

    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if torch.cuda.is_available() else "cpu")
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    rank = dist.get_rank()
    model = DistributedDataParallel(torch.nn.Linear(4, 1).to(device))
    optimizer = torch.optim.SGD(model.parameters(), lr=options.lr)
    features = torch.randn(1024, 4)
    loader = DataLoader(
        TensorDataset(features, features.sum(1, keepdim=True)),
        batch_size=32,
        num_workers=1,
        persistent_workers=True,
        multiprocessing_context=options.workers_by,
    )
    told_to_stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: told_to_stop.set())

    step = 0
    while True:
        for inputs, labels in loader:
            loss = torch.nn.functional.mse_loss(model(inputs.to(device)), labels.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            step += 1
            print(f"rank={rank}/{dist.get_world_size()} step={step} loss={loss.item():.6f}")
            time.sleep(0.2)  # Stands for a real model's cost.
            all_told = torch.tensor(float(told_to_stop.is_set()), device=device)
            dist.all_reduce(all_told, dist.ReduceOp.MIN)
            if all_told:
                os.makedirs("checkpoints", exist_ok=True)
                torch.save(model.module.state_dict(), f"checkpoints/rank-{rank}.pt")
                print(f"rank={rank} saved its checkpoint at step {step}")
                dist.destroy_process_group()
                return


if __name__ == "__main__":
    main()
