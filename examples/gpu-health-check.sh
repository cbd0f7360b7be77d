#!/bin/bash
# A HealthCheckProgram for Slurm that drains a node with a faulty NVIDIA GPU. Its
# reasons start with NHC:, so nodewake replaces the instance once its jobs have
# ended. docs/images.md says how to install it.
set -u

# slurmd passes on neither PATH nor SLURM_CONF. Add your slurm_prefix, and export any slurm_conf.
export PATH=$PATH:/usr/sbin:/sbin:/opt/slurm/bin
# nvidia-smi runs twice, and slurmd kills this script after 60 s.
readonly smi_seconds=${SMI_SECONDS:-25}
# These need a reset of the GPU, or a new one. Xids that a program can cause, such as 13, 31 and 43, don't.
readonly fatal_xids='48|62|64|74|79|95|119|120|140'
readonly node=${SLURMD_NODENAME:?is set by slurmd}

# slurm_says FIELD prints one field of this node.
slurm_says() { sinfo --noheader --all --Node --nodes="$node" --Format="$1:500" | awk 'NR == 1 { print tolower($1) }'; }

# drain REASON ends the script. The node's jobs run on.
drain() {
	local state
	echo "NHC: $1"
	# Read at the last moment, because scontrol would replace the reason of someone else's drain or down.
	state=$(slurm_says StateComplete)
	[[ $state && ! +$state+ =~ \+(drain|down|fail|powering_down|powered_down)\+ ]] &&
		scontrol update NodeName="$node" State=DRAIN Reason="NHC: $1"
	exit 1
}

# smi QUERY leaves the answer in $answer. That is a file, since a hung nvidia-smi can outlive SIGKILL and would keep a pipe open.
smi() {
	timeout --signal=KILL "$smi_seconds" nvidia-smi "$1" --format=csv,noheader >"$answer" 2>&1
	local status=$?
	((status != 124 && status != 137)) || drain "nvidia-smi gave no answer in $smi_seconds s"
	return $status
}

# Gres is such as gpu:8, or gpu:a100:8(S:0-1) with other resources beside it.
gpus=$(slurm_says Gres | sed 's/([^)]*)//g' | awk -F : -v RS=, '$1 == "gpu" { sum += $NF } END { print sum + 0 }')
((gpus > 0)) || exit 0
# The g4ad types have AMD's.
if lsmod | grep -q '^amdgpu '; then exit 0; fi

xid=$(dmesg | sed -nE "s/.*NVRM: Xid \([^)]*\): ($fatal_xids),.*/\1/p" | head -n 1)
[[ -z $xid ]] || drain "GPU error Xid $xid"

answer=$(mktemp) || exit 1
trap 'rm -f "$answer"' EXIT

smi --query-gpu=index,ecc.errors.uncorrected.volatile.total || drain "nvidia-smi failed with status $?"
found=$(grep -cE '^[0-9]+,' "$answer")
((found >= gpus)) || drain "only $found of $gpus GPUs found"
gpu=$(awk -F ', ' '$2 ~ /^[1-9]/ { print $1; exit }' "$answer")
[[ -z $gpu ]] || drain "GPU $gpu has uncorrectable ECC errors"

# GPUs before Ampere remap no rows, and may refuse the query.
if smi --query-remapped-rows=gpu_bus_id,remapped_rows.failure; then
	gpu=$(awk -F ', ' '$2 == "Yes" || $2 == "1" { print $1; exit }' "$answer")
	[[ -z $gpu ]] || drain "GPU $gpu failed to remap a row of its memory"
fi
