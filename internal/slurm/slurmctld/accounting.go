package slurmctld

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
)

// accountingTimeout is short, because the agent wakes no node while it waits.
const accountingTimeout = 5 * time.Second

// accounting is the accounting setup that slurmctld will find at its next start.
type accounting struct {
	// version is the installed Slurm, which may be newer than the running one.
	version                  Version
	hasDatabase, enforcesQOS bool
	// tracked are the running slurmctld's TRES, and configured those of slurm.conf.
	tracked, configured []string
	// qoses says of each QOS, by lower-case name, whether it is relative: its limits
	// are shares of a single partition. The first call asks slurmdbd.
	qoses func() (map[string]bool, error)
}

// readAccounting uses the settings in slurm.conf, which the next slurmctld will read.
func (c Controller) readAccounting(ctx context.Context, site conffile.Config) (accounting, error) {
	version, err := c.Version(ctx)
	if err != nil {
		return accounting{}, err
	}
	running, err := c.Slurm().Settings(ctx)
	enforced := strings.Split(site.Get("AccountingStorageEnforce"), ",")
	return accounting{
		version:     version,
		hasDatabase: strings.HasSuffix(strings.ToLower(site.Get("AccountingStorageType")), "slurmdbd"),
		enforcesQOS: hasName(enforced, "qos") || hasName(enforced, "all"),
		tracked:     strings.Split(running["AccountingStorageTRES"], ","),
		configured:  strings.Split(site.Get("AccountingStorageTRES"), ","),
		qoses:       sync.OnceValues(func() (map[string]bool, error) { return c.qoses(ctx) }),
	}, err
}

// qoses asks slurmdbd. slurmctld's own copy won't do: scontrol shows no flags, and a
// slurmctld that starts from that copy exits on any partition's relative QOS.
func (c Controller) qoses(ctx context.Context) (map[string]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, accountingTimeout)
	defer cancel()
	out, err := c.run(ctx, nil, "sacctmgr", "--noheader", "--parsable2", "show", "qos", "format=Name,Flags")
	if err != nil {
		return nil, fmt.Errorf("see that slurmdbd runs: %w", err)
	}
	all := map[string]bool{}
	for line := range strings.Lines(string(out)) {
		name, flags, _ := strings.Cut(strings.TrimSpace(line), "|")
		all[strings.ToLower(name)] = hasName(strings.Split(flags, ","), "Relative")
	}
	return all, nil
}
