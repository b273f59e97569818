#!/usr/bin/env python3
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""An example job to pivot. It has the shape of a draft-model pipeline, but its models have four weights.

A target writes shards of labelled tokens to shared memory and serves them over HTTP. A drafter fetches shards and
learns to predict the labels. Each step ends with a pause that stands for a real model's fixed cost, so the job is
light on the CPU and a larger batch raises the throughput. Like a real job, it leaves its shards behind.

    train_dflash_pipeline.py --role target --port 8700
    train_dflash_pipeline.py --role drafter --targets 127.0.0.1:8700 --lr 0.1
    train_dflash_pipeline.py --role all --target-gpus 0-4 --drafter-gpus 5-7

It computes with CUDA where PyTorch sees a GPU. Otherwise it computes on the CPU, and holds memory on simulated GPUs if
there are any. While SIMULATED_GPUS is set it never touches a real GPU. For your own job, point deploy_src at that.
"""

from __future__ import annotations

import argparse
import fcntl
import json
import math
import os
import random
import select
import signal
import socketserver
import struct
import sys
import threading
import time
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler
from pathlib import Path

TARGET_WEIGHTS = [0.8, -1.2, 0.5, 1.5]
TOKEN = struct.Struct("5f")  # Four features and a label.
SEQUENCE_TOKENS = 16
SHARD_TOKENS = 1024
SHARDS_KEPT = 8
SHARD_SECONDS = 1.0
PAUSE_SECONDS = 0.2


def log(message: str) -> None:
    print(message, flush=True)


class Cpu:
    def predict(self, weights: list[float], tokens: list) -> list[float]:
        return [sum(weight * feature for weight, feature in zip(weights, token)) for token in tokens]


class Cuda:
    """Holds GPU memory and pinned host memory, and takes its GPUs in turn."""

    def __init__(self, torch, indices: list[int]) -> None:
        self.torch = torch
        self.caches = [torch.zeros(1 << 30, dtype=torch.uint8, device=f"cuda:{index}") for index in indices]
        self.staging = torch.zeros(256 << 20, dtype=torch.uint8).pin_memory()

    def predict(self, weights: list[float], tokens: list) -> list[float]:
        self.caches.append(self.caches.pop(0))
        device = self.caches[0].device
        features = self.torch.tensor(tokens).pin_memory().to(device)[:, : len(weights)]
        return (features @ self.torch.tensor(weights, device=device)).tolist()


def choose(visible: list, wanted: list[int] | None) -> list:
    if wanted and max(wanted) >= len(visible):
        sys.exit(f"there is no GPU {max(wanted)}: this job sees {len(visible)}")
    return [visible[index] for index in wanted] if wanted else visible


def hold_simulated(folder: Path, wanted: list[int] | None) -> int:
    """What examples/simulated_gpus/hold.py does, here because this file is deployed alone. Returns how many GPUs."""
    gpus = [line.split() for line in (folder / "gpus").read_text().splitlines()]
    names = os.environ.get("CUDA_VISIBLE_DEVICES")
    visible = [gpu for index, gpu in enumerate(gpus) if names is None or {str(index), gpu[0]} & set(names.split(","))]
    chosen = choose(visible, wanted)
    for uuid, minor in chosen:
        os.open(folder / f"nvidia{minor}", os.O_PATH)
        claim = os.open(folder / "claims" / os.urandom(8).hex(), os.O_WRONLY | os.O_CREAT)
        os.fchmod(claim, 0o644)
        fcntl.flock(claim, fcntl.LOCK_EX)
        fcntl.lockf(claim, fcntl.LOCK_EX)
        os.write(claim, f"{uuid} 20000 {os.getpid()} {os.readlink('/proc/self/ns/pid')}".encode())
    return len(chosen)


def torch_with_cuda():
    """PyTorch takes seconds to import, so it is tried only where there is a driver."""
    if os.environ.get("SIMULATED_GPUS") or not os.path.exists("/dev/nvidiactl"):
        return None
    try:
        import torch
    except ImportError:
        return None
    return torch if torch.cuda.is_available() else None


def processor(role: str, wanted: list[int] | None) -> Cpu | Cuda:
    torch = torch_with_cuda()
    if torch:
        indices = choose(list(range(torch.cuda.device_count())), wanted)
        log(f"{role} uses CUDA on {len(indices)} x {torch.cuda.get_device_name(indices[0])}")
        return Cuda(torch, indices)
    folder = Path(os.environ.get("SIMULATED_GPUS") or "/run/simulated-gpus")
    count = hold_simulated(folder, wanted) if (folder / "gpus").exists() else 0
    log(f"{role} uses the CPU, and holds " + (f"memory on {count} x simulated GPU" if count else "no GPU"))
    return Cpu()


class Target:
    def __init__(self, options: argparse.Namespace) -> None:
        self.processor = processor("target", options.target_gpus)
        options.shm_dir.mkdir(parents=True, exist_ok=True)
        self.prefix = options.shm_dir / f"dflash_shard_{os.urandom(4).hex()}"
        self.shards = 0
        self.due = 0.0
        self.work()
        self.address = self.serve(options.bind, options.port)
        log(f"target ready on {self.address}")

    def shard(self, number: int) -> Path:
        return Path(f"{self.prefix}_{number % SHARDS_KEPT}")

    def work(self) -> None:
        """Write the next shard when it is due."""
        if time.monotonic() < self.due:
            return
        tokens = [[random.uniform(-1, 1) for _weight in TARGET_WEIGHTS] for _token in range(SHARD_TOKENS)]
        labels = (label + random.gauss(0, 0.1) for label in self.processor.predict(TARGET_WEIGHTS, tokens))
        self.shard(self.shards).write_bytes(b"".join(TOKEN.pack(*token, label) for token, label in zip(tokens, labels)))
        self.shards += 1
        self.due = time.monotonic() + SHARD_SECONDS

    def serve(self, host: str, port: int) -> str:
        """GET /shard gives the newest shard, and any other path tells that the target is up."""
        target = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = target.shard(target.shards - 1).read_bytes() if self.path == "/shard" else b"ok\n"
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_arguments) -> None:
                pass

        class Server(socketserver.ThreadingTCPServer):
            allow_reuse_address = daemon_threads = True

        server = Server((host, port), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return "{}:{}".format(*server.server_address)


class TargetsGone(Exception):
    pass


class Drafter:
    def __init__(self, options: argparse.Namespace, targets: list[str]) -> None:
        self.targets = targets
        self.lr = options.lr
        self.batch_tokens = options.batch_size * SEQUENCE_TOKENS
        try:
            self.tokens = self.fetch()
        except TargetsGone as error:
            sys.exit(str(error))
        self.processor = processor("drafter", options.drafter_gpus)
        self.weights = [0.0] * len(TARGET_WEIGHTS)
        self.step = 0
        self.last_step = time.monotonic()
        log(f"drafter ready with lr={self.lr} batch_size={options.batch_size}")

    def fetch(self) -> list:
        """A shard from the next target that answers."""
        for _attempt in range(len(self.targets)):
            self.targets.append(self.targets.pop(0))
            connection = HTTPConnection(self.targets[-1], timeout=20)
            try:
                connection.request("GET", "/shard")
                return list(TOKEN.iter_unpack(connection.getresponse().read()))
            except (OSError, HTTPException, struct.error):
                continue
            finally:
                connection.close()
        raise TargetsGone(f"no target answers at {','.join(self.targets)}")

    def work(self) -> None:
        """One step of gradient descent on the squared error."""
        while len(self.tokens) < self.batch_tokens:
            self.tokens += self.fetch()
        batch, self.tokens = self.tokens[: self.batch_tokens], self.tokens[self.batch_tokens :]
        errors = [guess - token[-1] for guess, token in zip(self.processor.predict(self.weights, batch), batch)]
        for index in range(len(self.weights)):
            self.weights[index] -= self.lr * 2 * sum(e * token[index] for e, token in zip(errors, batch)) / len(batch)
        loss = sum(error * error for error in errors) / len(batch)
        if not math.isfinite(loss):
            sys.exit(f"the loss diverged at step {self.step}: lower --lr")
        self.step += 1
        previous, self.last_step = self.last_step, time.monotonic()
        log(f"step={self.step} loss={loss:.4f} tok/s={len(batch) / (self.last_step - previous):.1f}")


def gpu_list(text: str) -> list[int]:
    ranges = (part.split("-") for part in text.split(","))
    return [index for ends in ranges for index in range(int(ends[0]), int(ends[-1]) + 1)]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--role", choices=("target", "drafter", "all"), default="all")
    parser.add_argument("--bind", default="127.0.0.1", help="the target's address")
    parser.add_argument("--port", type=int, default=0, help="the target's port (default: any free one)")
    parser.add_argument("--shm-dir", type=Path, default=Path("/dev/shm"), help="where the target writes shards")
    parser.add_argument("--targets", help="host:port,... from which the drafter fetches")
    parser.add_argument("--target-gpus", type=gpu_list, help="such as 0-4, among the visible GPUs (default: all)")
    parser.add_argument("--drafter-gpus", type=gpu_list, help="such as 5-7, likewise")
    parser.add_argument("--lr", type=float, default=0.05, help="the learning rate")
    parser.add_argument("--batch-size", type=int, default=32, help=f"sequences of {SEQUENCE_TOKENS} tokens in a step")
    parser.add_argument("--minutes", type=float, default=math.inf, help="end after this long")
    parser.add_argument("--checkpoint-dir", type=Path, help="where the checkpoint is saved at the end")
    options = parser.parse_args()
    if options.role == "drafter" and not options.targets:
        parser.error("a drafter needs --targets")
    if options.batch_size < 1:
        parser.error("--batch-size must be at least 1")
    return options


def save(folder: Path | None, target: Target | None, drafter: Drafter | None) -> None:
    state = {"step": drafter.step, "weights": drafter.weights} if drafter else {"shards": target.shards}
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"checkpoint-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.json"
        path.write_text(json.dumps(state))
        log(f"checkpoint saved to {path}")
    else:
        log(f"checkpoint saved to this log, as there is no --checkpoint-dir: {json.dumps(state)}")


def main() -> None:
    options = parse_options()
    # Through a pipe, TERM lets the current step finish and cuts short the pause after it.
    terminated, notify = os.pipe()
    signal.signal(signal.SIGTERM, lambda *_arguments: os.write(notify, b"."))
    deadline = time.monotonic() + options.minutes * 60
    target = Target(options) if options.role != "drafter" else None
    drafter = Drafter(options, (options.targets or target.address).split(",")) if options.role != "target" else None
    why = "time is up"
    try:
        while time.monotonic() < deadline:
            if select.select([terminated], [], [], PAUSE_SECONDS)[0]:
                why = "received TERM"
                break
            for worker in filter(None, (target, drafter)):
                worker.work()
    except TargetsGone as error:
        why = str(error)
    log(f"{why}: saving a checkpoint")
    save(options.checkpoint_dir, target, drafter)


if __name__ == "__main__":
    main()
