#!/bin/bash
# Stands in for systemctl in a test's Debian chroot. It runs the real unit
# files, each in a process group of its own, and logs every call.
set -eu
words=() now=false
for word; do
	case $word in
	--now) now=true ;;
	-*) ;;
	*) words+=("$word") ;;
	esac
done
verb=${words[0]} unit=${words[1]:-}
unit=${unit%.service}.service
echo "$verb $unit" >>/var/log/systemctl
pidfile=/run/$unit.pid

load() {
	local file=/etc/systemd/system/$unit key value
	[[ -e $file ]] || file=/usr/lib/systemd/system/$unit
	[[ -e $file ]] || { echo "Unit $unit not found." >&2 && exit 5; }
	while IFS='=' read -r key value; do
		case $key in
		ExecStart) command=${value//'$$'/'\$'} ;; # systemd reads $$ as a plain dollar.
		Environment) variables+=("${value//\"/}") ;;
		Type) type=$value ;;
		User) user=$value ;;
		RuntimeDirectory) runtime=/run/$value ;;
		PIDFile) pidfile=$value ;;
		esac
	done <"$file"
}

running() { [[ -s $pidfile ]] && kill -0 -- "-$(<"$pidfile")" 2>/dev/null; }

stop() {
	running || return 0
	local group
	group=$(<"$pidfile")
	kill -- "-$group"
	while kill -0 -- "-$group" 2>/dev/null; do sleep 0.05; done
}

# listen keeps what a unit of Type=notify says in /run/UNIT.said.
listen() {
	: >"/run/$unit.said"
	variables+=("NOTIFY_SOCKET=/run/$unit.notify")
	[[ -e /run/$unit.notify ]] && return
	setsid python3 -c '
import os, socket, sys
os.umask(0)
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind(sys.argv[1] + ".notify")
while True:
    said = listener.recv(4096)
    with open(sys.argv[1] + ".said", "ab") as log:
        log.write(said)
' "/run/$unit" </dev/null &>>/var/log/journal.txt &
	until [[ -e /run/$unit.notify ]]; do sleep 0.05; done
}

start() {
	running && return
	if [[ $type == notify ]]; then listen; fi
	if [[ $runtime ]]; then install -d -o "$user" "$runtime"; fi
	local run=(setpriv --reuid "$user" --regid "$user" --init-groups env -i "${variables[@]}" sh -c "exec $command")
	if [[ $type == forking ]]; then
		"${run[@]}" </dev/null &>>/var/log/journal.txt
	else
		setsid "${run[@]}" </dev/null &>>/var/log/journal.txt &
		echo $! >"$pidfile"
		# Its group exists only once setsid has run.
		while kill -0 $! 2>/dev/null && ! running; do sleep 0.01; done
	fi
	while [[ $type == notify ]] && ! grep -q READY=1 "/run/$unit.said"; do
		kill -0 $! || { echo "Job for $unit failed." >&2 && exit 1; }
		sleep 0.05
	done
}

type=simple user=root runtime='' command=''
mapfile -t variables </etc/stand-in-environment
case $verb in
daemon-reload) ;;
try-restart) if running; then load && stop && start; fi ;;
is-active) running ;;
enable) load && if $now; then start; fi ;;
disable) load && if $now; then stop; fi ;;
start) load && start ;;
stop) load && stop ;;
restart) load && stop && start ;;
*) echo "This stand-in can't $verb." >&2 && exit 1 ;;
esac
