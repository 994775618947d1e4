#!/bin/bash
# Runs a study on all the nodes of a Slurm job. At the time limit it requeues itself and resumes.
#
#   sbatch [--nodes=N --time=... --gpus-per-node=...] cluster/slurm.sbatch STUDY [options of emostudy run]
#
# `emostudy` must be on PATH on every node: activate its environment before sbatch.
#SBATCH --job-name=emostudy
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=04:00:00
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
set -euo pipefail

restarts=${SLURM_RESTART_COUNT:-0}
# Set HEAD_IP where the first address is not on the network that the nodes share.
read -r first_ip _ < <(hostname -I) || true
head_ip=${HEAD_IP:-${first_ip:-127.0.0.1}}
port=$((20000 + SLURM_JOB_ID % 10000))

# A token for this job alone. It reaches the other nodes in the environment, and is in no file.
RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RAY_AUTH_TOKEN

# A requeued job must keep what the earlier ones computed.
options=()
for option in "$@"; do
    [[ $option == --fresh && $restarts -gt 0 ]] || options+=("$option")
done

stop() {
    if kill "$1" 2>/dev/null; then wait "$1" || true; fi
}
stop_cluster() {
    stop "${study:-}"
    if [[ ${members:-} ]]; then
        # Ending srun would kill the nodes outright, and leave their temporary files.
        scancel --signal=TERM "$SLURM_JOB_ID" || true
        for _ in {1..15}; do kill -0 "$members" 2>/dev/null && sleep 1; done
    fi
    stop "${members:-}"
    stop "${head:-}"
    study='' members='' head=''
}
requeue() {
    stop_cluster
    # A study that gets nowhere in a whole job would otherwise be requeued for ever.
    if ((restarts >= ${MOST_REQUEUES:-20})); then
        echo "The time limit is near, after $restarts requeues. Submit the job again to resume." >&2
        exit 1
    fi
    echo "The time limit is near. Requeueing; the study will resume."
    scontrol requeue "$SLURM_JOB_ID"
    exit 0
}
trap stop_cluster EXIT
trap requeue USR1

emostudy cluster head --ip "$head_ip" --port "$port" --cpus "$SLURM_CPUS_ON_NODE" &
head=$!
if ((SLURM_JOB_NUM_NODES > 1)); then
    others=$((SLURM_JOB_NUM_NODES - 1))
    # shellcheck disable=SC2016  # Each node fills in its own count.
    srun --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" --whole --cpu-bind=none \
        --export=ALL --no-kill --kill-on-bad-exit=0 --wait=0 \
        sh -c 'exec emostudy cluster join "$0" --cpus "$SLURM_CPUS_ON_NODE"' "$head_ip:$port" &
    members=$!
fi
until (: <"/dev/tcp/$head_ip/$port") 2>/dev/null; do
    kill -0 "$head"
    sleep 1
done

# In the background, since bash runs a trap only between commands.
emostudy run "${options[@]}" --address "$head_ip:$port" &
study=$!
wait "$study"
