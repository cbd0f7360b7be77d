#!/usr/bin/env bash
# The acceptance run for a deployed cluster. Run it on the head node, with the
# agent running and the operator's rights. It adds a partition named smoke and
# pays for two small instances for a few minutes.
#
#   NODEWAKE_CLUSTER  the cluster (required)
#   SMOKE_TYPE        an instance type with at least 2 CPUs (default c6i.large)
#   SMOKE_PATIENCE    seconds to wait for each step (default 900)
set -euo pipefail

readonly type=${SMOKE_TYPE:-c6i.large} patience=${SMOKE_PATIENCE:-900}
readonly name=nodewake-smoke-$$
step=starting

passed() { echo "ok    $step"; }

fail() {
	echo "FAIL  $step: $1" >&2
	nodewake status >&2 || true
	exit 1
}

# await COMMAND... waits until the command succeeds.
await() {
	local deadline=$((SECONDS + patience))
	until "$@"; do
		((SECONDS < deadline)) || fail "not within $patience s"
		sleep 1
	done
}

submit() { sbatch --parsable --partition=smoke --job-name="$name" --chdir=/tmp --output=/dev/null --no-requeue "$@"; }
our_jobs() { squeue --noheader --name="$name" "$@"; }
jobs_ended() { [[ -z $(our_jobs) ]]; }
awake() { nodewake status 2>/dev/null | awk '$1 ~ /^smoke-/'; }
nodes_off() { [[ -z $(awake) ]]; }
on_both() { timeout "$patience" srun --quiet --partition=smoke --job-name="$name" --chdir=/tmp --nodes=2 "$@"; }

[[ -n ${NODEWAKE_CLUSTER:-} ]] || { echo "Set NODEWAKE_CLUSTER to the cluster's name." >&2 && exit 2; }
[[ $type =~ ^[A-Za-z0-9.-]+$ && $patience =~ ^[0-9]+$ ]] || { echo "SMOKE_TYPE must be an instance type, and SMOKE_PATIENCE a number." >&2 && exit 2; }
for program in nodewake sbatch squeue srun scancel; do
	command -v "$program" >/dev/null || { echo "$program isn't on the PATH; run this on the head node." >&2 && exit 2; }
done
trap 'scancel --name="$name"' EXIT

step="the agent reports to the stack"
status=$(nodewake status 2>&1) || fail "$status"
! grep '^Problem:.*agent' <<<"$status" || fail "see above"
passed

step="a pushed policy reaches Slurm"
nodewake policy push - >/dev/null <<<"{\"partition\": \"smoke\", \"idle_timeout\": \"5s\",
	\"pools\": [{\"name\": \"n\", \"instance_type\": \"$type\", \"max_nodes\": 2}]}" || fail "see above"
await nodes_off
passed

step="two jobs wake one node and share it"
submit --ntasks=1 --wrap 'sleep 2' >/dev/null
submit --ntasks=1 --wrap 'sleep 4' >/dev/null
await jobs_ended
ran=$(our_jobs --states=all --format='%T on %N' | sort -u)
[[ $ran =~ ^COMPLETED\ on\ smoke-n-[12]$ ]] || fail "they ended as: $ran"
passed

step="a job runs on two nodes, whose host names resolve on both"
# shellcheck disable=SC2016 # These expand on the nodes.
answers=$(on_both sh -c 'for host in $(sinfo --noheader --Node --nodes="$SLURM_JOB_NODELIST" --format=%n); do
	getent hosts "$host" >/dev/null && echo resolves || echo "$host is unknown"; done') || fail "srun failed"
[[ $(grep -cx resolves <<<"$answers") == 4 ]] || fail "$answers"
passed

step="idle nodes are released, and EC2 ends their instances"
await nodes_off
passed

step="the last wake has all of its timestamps"
timeline=$(nodewake startup --list | awk -v RS= '/^smoke-/ { last = $0 } END { print last }')
for stamp in submitted allocated resumed launch_requested launched running kernel_started setup_started \
	slurmd_started registered job_started idle released terminated; do
	grep -q "^  ${stamp}_at " <<<"$timeline" || fail "${stamp}_at is missing from: $timeline"
done
passed

printf '\n%s\n\nAll checks passed.\n' "$timeline"
