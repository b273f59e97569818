"""A job that starts and stops at once. Its lock tells the benchmark the moment of its exit, even by KILL."""

import fcntl
import os
import signal
import sys
import time

VERSION = "VERSION"

started = time.time()
name = os.path.basename(sys.argv[0])[: -len(".py")]
sys.path.insert(0, "/srv/lab")
__import__("hold").hold(1000)
os.close(os.open(f"/dev/shm/{name}_shard_0", os.O_CREAT))
mark = os.open(f"/srv/lab/{name}-{os.uname().nodename}-{VERSION}", os.O_CREAT | os.O_WRONLY)
fcntl.flock(mark, fcntl.LOCK_EX)
os.write(mark, f"{started} {time.time()}".encode())
print("ready", flush=True)
signal.pause()
