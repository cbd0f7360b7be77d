package slurmlog

import (
	"strings"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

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

// trimPools reads nodewake's names, <partition>-<pool>-N, as its records have
// them. A wake without a partition gets the longest of the log's that fits.
func trimPools(all []lifecycle.Lifecycle, partitions map[string]string) {
	asHost := strings.NewReplacer("_", "-", ".", "-")
	prefix := func(partition string) string { return asHost.Replace(strings.ToLower(partition)) + "-" }
	byPrefix := map[string]string{}
	for name := range partitions {
		byPrefix[prefix(name)] = max(name, byPrefix[prefix(name)])
	}
	for i := range all {
		l := &all[i]
		if _, _, _, theirs := cutParallelCluster(string(l.Node), l.Partition); theirs {
			continue
		}
		for end := len(l.Pool); l.Partition == "" && end > 0; end-- {
			l.Partition = byPrefix[l.Pool[:end]]
		}
		if pool, found := strings.CutPrefix(l.Pool, prefix(l.Partition)); found && l.Partition != "" && pool != "" {
			l.Pool = pool
		}
	}
}
