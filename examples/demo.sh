#!/bin/bash
# The demo: start the example job the old way, pivot it twice, and compare the two runs.
set -euo pipefail
cd "$(dirname "$0")/.."

say() { printf '\n==> %s\n' "$*"; }
play() {
    say "ansible-playbook $*"
    ANSIBLE_DISPLAY_OK_HOSTS=false ansible-playbook "$@"
}

# Both as in inventory/demo.
demo=$PWD/.demo
shm=/dev/shm/dflash-demo-$(printf %s "$PWD" | sha1sum | cut -c1-8)

by_hand() {
    local host=$1 gpu=$2 ready=$3 folder=$demo/by-hand/$1
    shift 3
    mkdir -p "$folder"
    cp examples/pipeline/{run.sh,train_dflash_pipeline.py} "$folder"
    : >"$folder/train.log"
    SIMULATED_GPUS=$demo/gpus CUDA_VISIBLE_DEVICES=$gpu \
        nohup "$folder/run.sh" --shm-dir "$shm" --minutes 5 "$@" >>"$folder/train.log" 2>&1 </dev/null &
    for _ in $(seq 300); do
        grep -q "$ready" "$folder/train.log" && { echo "$host: pid $!"; return; }
        sleep 0.1
    done
    cat "$folder/train.log" >&2
    return 1
}

if [ -d "$demo/demo" ]; then
    say "Stopping what an earlier demo left running"
    play playbooks/stop.yml
fi

say "Starting the old job with nohup, on eight simulated GPUs"
examples/simulated_gpus/demo-nvidia-smi -L >/dev/null
(
    for n in 1 2 3 4 5; do by_hand "target-$n" $((n - 1)) "target ready" --role target --port "1870$n"; done
    for n in 1 2 3; do by_hand "drafter-$n" $((n + 4)) "drafter ready" --role drafter --targets "127.0.0.1:1870$n"; done
)

play pivot.yml -e launch_label=baseline
play playbooks/status.yml
play pivot.yml -e launch_label=big-batch -e launch_args=--batch-size=128
play playbooks/history.yml -e history_runs=2 -e history_html=.demo/history.html

say "The plots are in .demo/history.html. The job ends by itself within 5 minutes, or with playbooks/stop.yml."
