---
launch_command: ./run.sh --role target --bind 0.0.0.0 --port 8700
launch_ready_port: 8700
