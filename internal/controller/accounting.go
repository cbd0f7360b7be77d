package controller

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/nodewake/nodewake/internal/conffile"
)

// accountingLimit is short, because the agent wakes no node while it waits.
const accountingLimit = 5 * time.Second

// accounting is what the next slurmctld will find.
type accounting struct {
	// release is the installed one, which may be newer than the one that runs.
	release                  Release
	hasDatabase, enforcesQOS bool
	tres                     []string
	// These ask Slurm when they are first called.
	qoses, relativeQOSes func() ([]string, error)
}

// readAccounting goes by slurm.conf, which the next slurmctld will read. The
// running one adds the TRES that the database has kept from earlier configs.
func (c Controller) readAccounting(ctx context.Context, site conffile.Config) (accounting, error) {
	release, err := c.Release(ctx)
	if err != nil {
		return accounting{}, err
	}
	running, err := c.Settings(ctx)
	enforced := strings.Split(site.Get("AccountingStorageEnforce"), ",")
	return accounting{
		release:       release,
		hasDatabase:   strings.HasSuffix(strings.ToLower(site.Get("AccountingStorageType")), "slurmdbd"),
		enforcesQOS:   hasName(enforced, "qos") || hasName(enforced, "all"),
		tres:          strings.Split(site.Get("AccountingStorageTRES")+","+running["AccountingStorageTRES"], ","),
		qoses:         sync.OnceValues(func() ([]string, error) { return c.qoses(ctx) }),
		relativeQOSes: sync.OnceValues(func() ([]string, error) { return c.relativeQOSes(ctx) }),
	}, err
}

// qoses asks slurmctld, which slurmdbd tells of each change. The next slurmctld
// gets the same list, from slurmdbd or, while that is down, from the saved state.
func (c Controller) qoses(ctx context.Context) ([]string, error) {
	names, err := c.list(ctx, `(?m)^QOS=(.+?)\(\d+\)`, "scontrol", "show", "assoc_mgr", "flags=qos")
	if err == nil && len(names) == 0 {
		return nil, errors.New("slurmctld has no list of QOSes; see that slurmdbd runs, and that slurmctld has started since accounting was set up")
	}
	return names, err
}

// relativeQOSes asks slurmdbd, because scontrol shows no flags.
func (c Controller) relativeQOSes(ctx context.Context) ([]string, error) {
	names, err := c.list(ctx, `(?m)^(.+)\|.*\bRelative\b`, "sacctmgr", "--noheader", "--parsable2", "show", "qos", "format=Name,Flags")
	if err != nil {
		return nil, fmt.Errorf("%w; see that slurmdbd runs", err)
	}
	return names, nil
}

// list gives the first group of each match in a command's output.
func (c Controller) list(ctx context.Context, pattern, program string, args ...string) (names []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, accountingLimit)
	defer cancel()
	out, err := c.run(ctx, nil, program, args...)
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(out, -1) {
		names = append(names, string(match[1]))
	}
	return names, err
}
