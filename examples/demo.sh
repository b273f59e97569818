#!/bin/bash
# The demo, on simulated GPUs: a day's work with dfops, and then pivot.yml on 5 target and 3 drafter hosts.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
python=$(dirname "$(command -v ansible-playbook)")/python3

say() { printf '\n%s\n' "$*"; }
quietly() { PYTHONPATH=$checkout/src "$python" -m dfops "$@"; }
dfops() {
    say "\$ dfops $*"
    quietly "$@"
}
play() { ANSIBLE_STDOUT_CALLBACK=dflash.ops.brief ansible-playbook "$@"; }

# Both as in inventory/demo.
demo=$PWD/.demo
shm=/dev/shm/dflash-demo-$(printf %s "$PWD" | sha1sum | cut -c1-8)

a_day() {
    mkdir -p "$demo/line"
    cd "$demo/line"
    cp "$checkout/examples/quickstart/train.py" .
    dfops init localhost train.py
    # The job stays in this folder, which the checkout's git ignores.
    sed -i -e '/job_state_dir/d' -e '/deploy_gitignore/d' dfops.yml
    cat >>dfops.yml <<'END'
    launch_resume_args: --resume
    job_state_dir: "{{ inventory_dir | dirname }}"
    job_nvidia_smi: "{{ inventory_dir }}/../../examples/simulated_gpus/demo-nvidia-smi"
    job_gpus: 0-1
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
END
    trap 'quietly stop >/dev/null' EXIT
    dfops pivot -l base
    dfops trial --metric tok/s -l big-batch -- --batch 128
    dfops submit --borrow --gpus 1 -l slow -- --steps 150 --lr 0.003
    dfops submit --borrow --gpus 1 -l fast -- --steps 150 --lr 0.03
    dfops wait --queue
    dfops fetch fast --to results
}

by_hand() {
    local host=$1 gpu=$2 ready=$3 folder=$demo/by-hand/$1
    shift 3
    mkdir -p "$folder"
    cp examples/pipeline/{run.sh,train_dflash_pipeline.py} "$folder"
    : >"$folder/train.log"
    SIMULATED_GPUS=$demo/gpus CUDA_VISIBLE_DEVICES=$gpu \
        nohup "$folder/run.sh" --shm-dir "$shm" --minutes 5 "$@" >>"$folder/train.log" 2>&1 </dev/null &
    for _ in $(seq 300); do
        grep -q "$ready" "$folder/train.log" && return
        sleep 0.1
    done
    echo "$host did not start:" | cat - "$folder/train.log" >&2
    return 1
}

# What an earlier demo has left.
if [ -d "$demo/demo" ]; then play playbooks/stop.yml >/dev/null; fi
if [ -f "$demo/line/dfops.yml" ]; then (cd "$demo/line" && quietly stop >/dev/null); fi
rm -rf "$demo/line" "$demo/line-train"

examples/simulated_gpus/demo-nvidia-smi -L >/dev/null
(a_day)

say "# Now 5 target and 3 drafter hosts, whose old job is started with nohup."
(
    for n in 1 2 3 4 5; do by_hand "target-$n" $((n - 1)) "target ready" --role target --port "1870$n"; done
    for n in 1 2 3; do by_hand "drafter-$n" $((n + 4)) "drafter ready" --role drafter --targets "127.0.0.1:1870$n"; done
)
echo '$ ansible-playbook pivot.yml'
play pivot.yml

say "That job ends by itself within 5 minutes, or with: ansible-playbook playbooks/stop.yml"
