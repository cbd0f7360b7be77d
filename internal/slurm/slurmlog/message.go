package slurmlog

import (
	"bytes"
	"cmp"
)

// parseMessage turns one of slurmctld's messages into an event. whole is false for a line with no final
// newline, whose last word may be cut short.
func parseMessage(message []byte, whole bool) event {
	// Labels name a level, a plugin or a function, and vary among versions.
	var label []byte
	word, rest := cutWord(message)
	for hasSuffix(word, ":") {
		if hasPrefix(word, "debug") {
			return event{}
		}
		label = word
		word, rest = cutWord(rest)
	}
	if hasPrefix(word, "JobId=") {
		return parseJobFirst(label, word, rest, whole)
	}
	switch string(word) {
	case "Allocate", "_slurm_rpc_allocate_resources":
		return withNodeList(jobEvent(allocated, rest), rest, whole)
	case "Started":
		e := jobEvent(allocated, rest)
		e.text, _ = wordAfter(rest, " in ")
		e.nodes, _ = wordAfter(rest, " on ")
		return e
	case "Configuration":
		return parseConfiguration(label, rest)
	case "Resetting":
		return jobEvent(kindIf(poweredUp, hasSuffix(rest, "for node power up")), rest)
	case "Requeuing":
		return jobEvent(requeued, rest)
	case "Time":
		return jobEvent(kindIf(aborted, hasPrefix(rest, "limit exhausted")), rest)
	case "requeue", "Killing":
		return parseEviction(rest)
	case "REQUEST_KILL_JOB":
		ids, _ := wordAfter(rest, "JobId=")
		return event{kind: signalled, text: ids}
	case "Setting":
		return parseRefusal(rest)
	case "Node", "node", "Nodes":
		return parseNodeFirst(rest)
	}
	return parsePower(word, rest, whole)
}

func kindIf(k kind, condition bool) kind {
	if condition {
		return k
	}
	return nothing
}

func jobEvent(k kind, b []byte) event {
	rest, first := bytes.CutPrefix(b, []byte("JobId="))
	if !first {
		_, rest, _ = bytes.Cut(b, []byte("JobId="))
	}
	id, ok := parseJobID(rest)
	return event{kind: kindIf(k, ok), job: id}
}

func parseJobFirst(label, id, rest []byte, whole bool) event {
	switch {
	case hasPrefix(label, "_slurm_rpc_submit_batch"):
		return jobEvent(submitted, id)
	case hasPrefix(label, "_slurm_rpc_allocate_resources"):
		return withNodeList(jobEvent(allocated, id), rest, whole)
	case !hasSuffix(label, "job_complete:"):
		return event{}
	case hasSuffix(rest, "WEXITSTATUS 0"):
		return jobEvent(exited, id)
	case hasSuffix(rest, "done"):
		return jobEvent(finished, id)
	}
	// An srun that gives up waiting reports a failure or a signal, as a job that ran may.
	return jobEvent(aborted, id)
}

func withNodeList(e event, b []byte, whole bool) event {
	var rest []byte
	e.nodes, rest = wordAfter(b, "NodeList=")
	cutShort := len(rest) == 0 && !whole
	if e.kind == nothing || cutShort {
		return event{}
	}
	if string(e.nodes) == "(null)" { // An srun that has to queue.
		return event{kind: submitted, job: e.job}
	}
	e.text, _ = wordAfter(rest, "Partition=")
	return e
}

func parseConfiguration(label, b []byte) event {
	k := configured
	if string(label) == "job_time_limit:" || !hasSuffix(b, " is complete") {
		k = configuredOnTick
	}
	return jobEvent(kindIf(k, hasPrefix(b, "for ") && hasSuffix(b, " complete")), b)
}

// parseEviction reads "job JobId=7 due to failure of node N" and "JobId=7 on failed node N".
func parseEviction(b []byte) event {
	e := jobEvent(aborted, b)
	if contains(b, " failure of node ") || contains(b, " on failed node ") {
		e.kind = kindIf(setDown, e.kind != nothing)
		e.nodes, _ = wordAfter(b, " node ")
	}
	return e
}

// parseRefusal reads "node N state to INVAL with reason:Low RealMemory", which is Slurm's answer to a bad registration.
func parseRefusal(b []byte) event {
	nodes, rest := wordAfter(b, "node ")
	_, reason, found := bytes.Cut(rest, []byte(" with reason:"))
	return event{kind: kindIf(reasonSet, found), nodes: nodes, text: skipBlanks(reason)}
}

func parseNodeFirst(b []byte) event {
	nodes, rest := cutWord(b)
	e := event{nodes: nodes}
	switch {
	case hasPrefix(rest, "now responding"):
		e.kind = responding
	case hasPrefix(rest, "not resumed by ResumeTimeout"):
		e.kind, e.text = timedOut, rest[:bytes.IndexByte(rest, ')')+1]
	case hasPrefix(rest, "not responding"):
		e.kind = notResponding
	case hasPrefix(rest, "reason set to:"):
		e.kind, e.text = reasonSet, skipBlanks(rest[len("reason set to:"):])
	case hasPrefix(rest, "state set to DOWN"):
		e.kind = setDown
	case hasPrefix(rest, "state set to DRAIN"), hasPrefix(rest, "state set to FAIL"):
		e.kind = drained
	case hasPrefix(rest, "state set to IDLE"), hasPrefix(rest, "state set to ALLOCATED"), hasPrefix(rest, "state set to MIXED"):
		e.kind = returned
	case hasPrefix(rest, "powered up with"):
		e.kind, e.text = identified, rest
		e.nodes, _, _ = bytes.Cut(nodes, []byte("/")) // Its host name and address follow.
	}
	return e
}

func parsePower(word, rest []byte, whole bool) event {
	if string(word) == "pid" { // Up to 22.05.
		_, rest = cutWord(rest)
		word, rest = cutWord(rest)
	}
	var k kind
	switch string(word) {
	case "waking":
		k = waking
	case "suspending":
		k = suspending
	case "reboot":
		k = kindIf(notResponding, hasPrefix(rest, "nodes "))
	case "powering":
		k = cmp.Or(kindIf(wakeAsked, hasPrefix(rest, "up node ")), kindIf(sleepAsked, hasPrefix(rest, "down node ")))
	case "DRAIN/FAIL":
		k = kindIf(bootStopped, contains(rest, "being powered up"))
	case "Issued": // From 26.05.
		switch {
		case hasPrefix(rest, "slurmctld power action __resumeprog__ "):
			k = waking
		case hasPrefix(rest, "slurmctld power action __suspendprog__ "):
			k = suspending
		default:
			return event{kind: kindIf(perhapsWaking, isResumeAction(rest)), nodes: rest}
		}
	}
	if k == nothing {
		return event{}
	}
	_, rest, _ = bytes.Cut(rest, []byte("node"))
	_, rest = cutWord(rest)
	nodes, rest := cutWord(rest)
	if len(rest) == 0 && !whole && !endsLikeAList(nodes) {
		k = kindIf(perhapsWaking, k == waking)
	}
	return event{kind: k, nodes: nodes}
}

func endsLikeAList(b []byte) bool {
	return len(b) > 0 && (b[len(b)-1] == ']' || isDigit(b[len(b)-1]))
}

// isResumeAction guesses from its name whether one of the site's own PowerActions resumes nodes.
func isResumeAction(b []byte) bool {
	action, found := bytes.CutPrefix(b, []byte("slurmctld power action"))
	action, _, _ = bytes.Cut(bytes.ToLower(action), []byte(" node"))
	return found && !contains(action, "suspend") && !contains(action, "fail") && !contains(action, "reboot")
}
