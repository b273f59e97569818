#!/bin/bash
# An example of the wrapper that people keep around a training script. Its arguments go to the script.
set -euo pipefail

python3 -u "$(dirname "$0")/train_dflash_pipeline.py" "$@"
