package store

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// keepReports is far longer than the cloud takes to copy a report's timestamps.
const keepReports = 7 * 24 * time.Hour

// Instance reads one instance's record, which has version zero if there is
// none. It needs only the GetItem right that compute nodes have.
func (s *Store) Instance(ctx context.Context, id lifecycle.InstanceID) (record.Instance, error) {
	table := resources.Instances()
	out, err := s.db.GetItem(ctx, &dynamodb.GetItemInput{
		TableName: aws.String(s.cluster.Table(table)), Key: item{table.Key: stringAttribute(string(id))}, ConsistentRead: aws.Bool(true),
	})
	if err != nil {
		return record.Instance{}, s.failed("read", table, err)
	}
	found, err := decodeAll[record.Instance](s, table, []item{out.Item})
	if err != nil {
		return record.Instance{}, err
	}
	return found[0], nil
}

// Reports is the table of instances' own reports, whose keys are their ARNs.
type Reports struct {
	store     *Store
	arnPrefix string
}

// Reports returns the reports of the instances whose ARNs start with arnPrefix.
func (s *Store) Reports(arnPrefix string) Reports { return Reports{s, arnPrefix} }

// PutBootReport writes an instance's report over its last one.
func (r Reports) PutBootReport(ctx context.Context, report record.BootReport, now time.Time) error {
	table := resources.Reports()
	it, err := encode(report)
	if err != nil {
		return r.store.failed("write", table, err)
	}
	it[table.Key] = stringAttribute(r.arnPrefix + string(report.Instance))
	return r.store.write(ctx, table, condition{}.put(r.store.cluster.Table(table), stamped(it, now.Add(keepReports))))
}

// BootReports reads the reports that the instances have written. One that
// can't be read counts as none: a node's users must not be able to stop a sweep.
func (r Reports) BootReports(ctx context.Context, ids []lifecycle.InstanceID) ([]record.BootReport, error) {
	table := resources.Reports()
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = r.arnPrefix + string(id)
	}
	items, err := r.store.get(ctx, table, keys)
	if err != nil {
		return nil, err
	}
	var reports []record.BootReport
	for _, it := range items {
		report, _, err := decode[record.BootReport](it)
		if err != nil {
			continue
		}
		report.Instance = lifecycle.InstanceID(strings.TrimPrefix(textOf(it, table.Key), r.arnPrefix))
		reports = append(reports, bounded(report))
	}
	return reports, nil
}

// The most that a report may contain.
const (
	MaxSteps = 32
	MaxUnits = 5

	maxNameRunes = 64
	maxTextRunes = 4000
	maxSeconds   = 24 * 60 * 60
	maxCPUs      = 1 << 16
	maxMemoryMiB = 1 << 30
)

// bounded keeps what is plausible of a report, since it is copied into the
// node's record, and from there to terminals and pages.
func bounded(r record.BootReport) record.BootReport {
	for _, at := range []*time.Time{&r.KernelStartedAt, &r.SetupStartedAt, &r.SlurmdStartedAt, &r.WarmedAt} {
		*at = plausibleTime(*at)
	}
	cause, log := []rune(r.Error), []rune(r.Log)
	r.Error, r.Log = string(cause[:min(len(cause), maxTextRunes)]), string(log[max(0, len(log)-maxTextRunes):])
	r.ProgramVersion = TidyName(r.ProgramVersion)
	r.Hardware = plausibleHardware(r.Hardware)
	r.Steps = keepFirst(MaxSteps, r.Steps, func(s *lifecycle.Step) bool {
		s.Name, s.StartedAt = TidyName(s.Name), plausibleTime(s.StartedAt)
		return s.Name != "" && !s.StartedAt.IsZero() && plausibleSeconds(s.Seconds)
	})
	r.Units = keepFirst(MaxUnits, r.Units, func(u *lifecycle.Unit) bool {
		u.Name = TidyName(u.Name)
		return u.Name != "" && plausibleSeconds(u.Seconds)
	})
	return r
}

// keepFirst returns up to limit entries, of those that tidy accepts after cleaning them.
func keepFirst[T lifecycle.Step | lifecycle.Unit](limit int, entries []T, tidy func(*T) bool) (kept []T) {
	for _, entry := range entries {
		if len(kept) < limit && tidy(&entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// TidyName makes a step's or a unit's name one short line of printable text.
func TidyName(name string) string {
	runes := []rune(text.OneLine(name))
	return strings.TrimSpace(string(runes[:min(len(runes), maxNameRunes)]))
}

func plausibleTime(at time.Time) time.Time {
	at = at.UTC()
	if at.Year() < 2000 || at.Year() > 9999 {
		return time.Time{}
	}
	return at
}

// plausibleHardware zeroes each figure that no machine could have.
func plausibleHardware(h record.Hardware) record.Hardware {
	upTo := func(most, figure int) int {
		if figure < 0 || figure > most {
			return 0
		}
		return figure
	}
	cpus := upTo(maxCPUs, h.CPUs)
	return record.Hardware{
		CPUs: cpus, ThreadsPerCore: upTo(cpus, h.ThreadsPerCore), Sockets: upTo(cpus, h.Sockets), NUMANodes: upTo(cpus, h.NUMANodes),
		MemoryMiB: upTo(maxMemoryMiB, h.MemoryMiB),
	}
}

func plausibleSeconds(seconds float64) bool { return seconds >= 0 && seconds <= maxSeconds }
