package slurmlog

import "strings"

// isDynamic is for the nodes that ParallelCluster wakes for jobs.
func isDynamic(node string) bool {
	_, kind, _, ok := cutParallelCluster(node, "")
	return ok && kind == "-dy-"
}

// group finds a node's partition and pool. logged is its job's partition, if known.
func group(node, logged string) (partition, pool string) {
	if queue, _, resource, ok := cutParallelCluster(node, logged); ok {
		return queue, resource
	}
	if pool = strings.TrimRight(strings.TrimRight(node, "0123456789"), "-_."); pool == "" {
		pool = node
	}
	return logged, pool
}

// cutParallelCluster reads <queue>-st|dy-<resource>-N. Either name may itself
// hold "-st-", so the logged partition decides, and failing that the last does.
func cutParallelCluster(node, logged string) (queue, kind, resource string, ok bool) {
	numberless := strings.TrimRight(node, "0123456789")
	stem, dashed := strings.CutSuffix(numberless, "-")
	at := max(strings.LastIndex(stem, "-st-"), strings.LastIndex(stem, "-dy-"))
	if logged != "" && (strings.HasPrefix(stem, logged+"-st-") || strings.HasPrefix(stem, logged+"-dy-")) {
		at = len(logged)
	}
	end := at + len("-dy-")
	if numberless == node || !dashed || at < 1 || end == len(stem) {
		return "", "", "", false
	}
	return stem[:at], stem[at:end], stem[end:], true
}
