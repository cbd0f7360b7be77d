package slurmctld

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
)

// The keys of a partition whose names slurmctld looks up when it starts.
const (
	qosKey      = "QOS"
	allowQOSKey = "AllowQos"
	denyQOSKey  = "DenyQos"
	weightsKey  = "TRESBillingWeights"
)

const (
	// relativeQOSFrom is the first version with a QOS whose limits are shares of one partition.
	relativeQOSFrom Version = 2311
	// needsEveryQOSFrom is the first version that exits on any unknown QOS.
	// Earlier versions exit only for the key QOS, and only if they enforce QOSes.
	needsEveryQOSFrom Version = 2511
)

// mostProblems keeps a refusal short enough for a report: a policy may list 1,000 QOSes.
const mostProblems = 5

// lookup is one QOS or TRES that a partition's line names.
type lookup struct {
	partition, key, name string
	// source is where an admin would change it.
	source string
}

func (l lookup) String() string {
	return fmt.Sprintf("partition %s: %s names %s", l.partition, l.key, l.name)
}

// ErrUnchecked means that the check itself failed. The config may pass at the next try.
var ErrUnchecked = errors.New("can't be checked, so slurmctld isn't restarted for now")

func (l lookup) unchecked(cause error) error {
	return fmt.Errorf("%s, which %w; %w", l, ErrUnchecked, cause)
}

// lookupsIn lists each partition's lookups, including those inherited from PartitionName=DEFAULT.
func lookupsIn(conf conffile.Config, sourceOf func(conffile.Line) string) (lookups []lookup) {
	defaults := map[string]conffile.Line{}
	for _, line := range conf {
		partition := line.Get("PartitionName")
		if partition == "" {
			continue
		}
		for _, key := range []string{qosKey, allowQOSKey, denyQOSKey, weightsKey} {
			setter := line
			if line.Get(key) == "" {
				setter = defaults[key]
			}
			if strings.EqualFold(partition, "DEFAULT") {
				defaults[key] = setter
				continue
			}
			for _, name := range namesIn(key, setter.Get(key)) {
				lookups = append(lookups, lookup{partition, key, name, sourceOf(setter)})
			}
		}
	}
	return lookups
}

// namesIn leaves out what every cluster has: ALL, and a TRES without a name, such as CPU.
func namesIn(key, value string) (names []string) {
	if key != qosKey && strings.EqualFold(value, "ALL") {
		return nil
	}
	for item := range strings.SplitSeq(value, ",") {
		name, _, _ := strings.Cut(item, "=")
		isBuiltIn := key == weightsKey && !strings.Contains(name, "/")
		if name != "" && !isBuiltIn {
			names = append(names, name)
		}
	}
	return names
}

// CheckLookups says why slurmctld mustn't be restarted with the site's lines and
// the next include file. It refuses every QOS and TRES that the cluster lacks,
// unless slurmctld already runs without it and would start without it again.
func (c Controller) CheckLookups(ctx context.Context, site, running, next conffile.Config) error {
	inPolicy := func(conffile.Line) string { return "its policy" }
	ofSite := lookupsIn(site, conffile.Line.Place)
	before, after := slices.Concat(ofSite, lookupsIn(running, inPolicy)), slices.Concat(lookupsIn(next, inPolicy), ofSite)
	if len(after) == 0 {
		return nil
	}
	accounts, err := c.readAccounting(ctx, site)
	if err != nil {
		return after[0].unchecked(err)
	}
	var problems []string
	for _, l := range after {
		if slices.Contains(before, l) && accounts.startsWithout(l) {
			continue
		}
		problem, err := accounts.problemWith(l)
		if err != nil {
			return l.unchecked(err)
		}
		if problem != "" {
			problems = append(problems, problem)
		}
	}
	if len(problems) > mostProblems {
		problems = append(problems[:mostProblems], fmt.Sprintf("%d more are missing", len(problems)-mostProblems))
	}
	if len(problems) > 0 {
		return errors.New(strings.Join(problems, ". "))
	}
	return accounts.checkRelative(after)
}

// startsWithout says whether slurmctld starts although the name doesn't exist.
func (a accounting) startsWithout(l lookup) bool {
	if l.key == weightsKey || a.version >= needsEveryQOSFrom {
		return false
	}
	return l.key != qosKey || !a.enforcesQOS
}

// problemWith is empty for a name that the cluster has.
func (a accounting) problemWith(l lookup) (string, error) {
	orRemove := ", or take it out of " + l.source
	switch {
	case l.key == weightsKey && hasName(a.tracked, l.name):
		return "", nil
	case l.key == weightsKey && a.hasDatabase && hasName(a.configured, l.name):
		_, err := a.qoses() // The next slurmctld exits unless slurmdbd is up to take the new TRES.
		return "", err
	case l.key == weightsKey:
		return fmt.Sprintf("%s, a TRES that Slurm doesn't track; add it to AccountingStorageTRES, which needs slurmdbd%s", l, orRemove), nil
	case !a.hasDatabase:
		return fmt.Sprintf("%s, and a cluster without accounting has no QOS; set up slurmdbd and add it there%s", l, orRemove), nil
	}
	known, err := a.qoses()
	if _, exists := known[strings.ToLower(l.name)]; exists || err != nil {
		return "", err
	}
	return fmt.Sprintf("%s, a QOS that the cluster lacks; run `sacctmgr add qos %s`%s", l, l.name, orRemove), nil
}

// checkRelative finds a relative QOS that two partitions share, which makes slurmctld
// exit. While slurmdbd is down, slurmctld exits on any partition's relative QOS.
func (a accounting) checkRelative(lookups []lookup) error {
	if a.version < relativeQOSFrom || !a.hasDatabase {
		return nil
	}
	owners := map[string]lookup{}
	for _, l := range lookups {
		if l.key != qosKey {
			continue
		}
		relative, err := a.qoses()
		if err != nil {
			return l.unchecked(err)
		}
		name := strings.ToLower(l.name)
		if first, shared := owners[name]; shared && relative[name] {
			return fmt.Errorf("%s, a relative QOS, which partition %s can't have too; give one of them another QOS", first, l.partition)
		}
		owners[name] = l
	}
	return nil
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
