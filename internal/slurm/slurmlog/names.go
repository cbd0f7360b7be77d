package slurmlog

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// hasStrayCharacter finds what a wrapping format leaves in a list of nodes. No host's name has these.
func hasStrayCharacter(list []byte) bool {
	return bytes.ContainsAny(list, "\"'`\\{}<>|;")
}

// isDynamic recognises ParallelCluster's dynamic nodes, which sleep until a job wakes them.
func isDynamic(node string) bool {
	_, kind, _, ok := cutParallelCluster(node, "")
	return ok && kind == "-dy-"
}

// group finds a node's partition and pool. logged is its job's partition, if known.
func group(node, logged string) (partition, pool string) {
	if queue, _, resource, ok := cutParallelCluster(node, logged); ok {
		return queue, resource
	}
	return logged, cmp.Or(strings.TrimRight(strings.TrimRight(node, "0123456789"), "-_."), node)
}

// cutParallelCluster splits <queue>-st|dy-<resource>-N. Either name may itself contain "-st-", so it splits
// after the logged partition if that matches, and otherwise at the last marker.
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

// trimPools cuts the partition off the pool in nodewake's names, <partition>-<pool>-N, to match nodewake's
// records. A wake without a partition gets the longest partition name in the log that matches.
func trimPools(all []lifecycle.Lifecycle, partitions map[string]string) {
	asHost := strings.NewReplacer("_", "-", ".", "-")
	prefix := func(partition string) string { return asHost.Replace(strings.ToLower(partition)) + "-" }
	byPrefix := map[string]string{}
	for name := range partitions {
		byPrefix[prefix(name)] = max(name, byPrefix[prefix(name)])
	}
	for i := range all {
		l := &all[i]
		if _, _, _, isParallelCluster := cutParallelCluster(string(l.Node), l.Partition); isParallelCluster {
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
