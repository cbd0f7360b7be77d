#!/bin/bash
# Stands in for systemctl on a test's node. It reads real unit files and their
# drop-ins, and runs their ExecStart. A unit that ends leaves its status and
# the times of its start and end in /var/log/UNIT.exit.
set -eu
verb=$1 unit=${*: -1}
pidfile=/run/units/$unit.pid

load() {
	local folder key value files=()
	for folder in /etc /run /usr/lib /lib; do
		if [[ -e $folder/systemd/system/$unit ]]; then files=("$folder/systemd/system/$unit") && break; fi
	done
	((${#files[@]})) || { echo "Unit $unit not found." >&2 && exit 5; }
	shopt -s nullglob
	for file in "${files[@]}" /{etc,run}/systemd/system/"$unit".d/*.conf; do
		while IFS='=' read -r key value; do
			case $key in
			ExecStart) if [[ $value ]]; then commands+=("$value"); else commands=(); fi ;;
			ConditionPathExists) if [[ $value ]]; then conditions+=("$value"); else conditions=(); fi ;;
			Environment) variables+=("$value") ;;
			EnvironmentFile) if [[ -e ${value#-} ]]; then mapfile -t -O ${#variables[@]} variables <"${value#-}"; fi ;;
			Type) type=$value ;;
			User) user=$value ;;
			RuntimeDirectory) runtime=/run/$value ;;
			PIDFile) if [[ $type == forking ]]; then pidfile=$value; fi ;;
			esac
		done <"$file"
	done
	((${#commands[@]} == 1)) || { echo "$unit has ${#commands[@]} ExecStart settings." >&2 && exit 1; }
}

running() { [[ -s $pidfile && -e /proc/$(<"$pidfile") ]]; }

stop() {
	running || return 0
	local pid
	pid=$(<"$pidfile")
	kill "$pid"
	tail --pid="$pid" --sleep-interval=0.005 -f /dev/null
}

start() {
	local path run=(env -i "PATH=$PATH" "${variables[@]}" sh -c "exec ${commands[0]}")
	running && return
	for path in "${conditions[@]}"; do [[ -e $path ]] || return 0; done
	echo "$unit" >>/var/log/units
	if [[ $runtime ]]; then install -d -o "$user" "$runtime"; fi
	if [[ $user != root ]]; then run=(setpriv --reuid "$user" --regid "$user" --clear-groups "${run[@]}"); fi
	if [[ $type == forking ]]; then
		"${run[@]}"
		return
	fi
	(
		began=$EPOCHREALTIME status=0
		"${run[@]}" &
		echo $! >"$pidfile"
		wait $! || status=$?
		echo "$status $began $EPOCHREALTIME" >"/var/log/$unit.exit"
	) </dev/null &>>/var/log/journal &
}

[[ $verb == daemon-reload ]] && exit
if [[ $verb == poweroff ]]; then
	echo poweroff >>/var/log/units
	exit
fi
if [[ $verb == is-active ]]; then
	running
	exit
fi
if [[ $verb == show ]]; then
	printf '%s\n' Id=cloud-init.service InactiveExitTimestampMonotonic=1000000 ActiveEnterTimestampMonotonic=3500000
	exit
fi
if [[ $2 == --no-block ]]; then
	if [[ $verb == start ]]; then echo "$unit" >>/run/units/queue; fi
	exit
fi
[[ ! -e /run/units/early ]] || { echo "systemctl $* would wait for cloud-init, which waits for it." >&2 && exit 1; }

commands=() conditions=() variables=() type=simple user=root runtime=
load
case $verb in
start) start ;;
restart)
	stop
	start
	;;
*) echo "This stand-in can't $verb." >&2 && exit 1 ;;
esac
