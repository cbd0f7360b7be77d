// Package admission decides which pushed policies go into force. It is pure: no
// I/O, clock or randomness.
package admission

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// Submissions is the policies table, and everything that its items are checked against.
type Submissions struct {
	Stored []record.Partition
	Pushed []record.PushedPolicy
	// Agent matters only where NeedsAgent says so.
	Agent record.Agent
	// Region matters only where NeedsRegion says so.
	Region  record.Region
	Builtin *catalog.Catalog
}

// Verdict is a partition's record to write.
type Verdict struct {
	Partition record.Partition
	// Revision is set if a change was accepted, and has to be written with the record.
	Revision record.Revision
}

// NeedsAgent says whether any partition is changing, or is due to.
func (s Submissions) NeedsAgent() bool {
	return slices.ContainsFunc(s.Stored, func(p record.Partition) bool { return p.Changing() || outdated(p) })
}

// NeedsRegion says whether any item has to be parsed, which takes the region's types.
func (s Submissions) NeedsRegion() bool {
	records := partitionsByName(s.Stored)
	return slices.ContainsFunc(s.Pushed, func(item record.PushedPolicy) bool {
		p := records[item.Partition]
		return !runsWith(p, item) || outdated(p)
	})
}

// After is the records as they stand once the verdicts are written, by name.
func (s Submissions) After(verdicts []Verdict) []record.Partition {
	records := partitionsByName(s.Stored)
	for _, v := range verdicts {
		records[v.Partition.Name] = v.Partition
	}
	return sortedPartitions(records)
}

// Accept judges the policies table against the policies in force. An invalid
// item leaves the last good policy in force, and a missing one retires its
// partition. The verdicts are in an order that is safe to stop at any point.
func Accept(s Submissions, now time.Time) []Verdict {
	a := acceptance{Submissions: s, now: now, records: partitionsByName(s.Stored)}
	a.dropRetired()
	a.retireDeleted()
	// Taking one policy can make room for another, as when the default moves.
	for taken := -1; taken != len(a.revisions); {
		taken = len(a.revisions)
		for _, item := range s.Pushed {
			a.judge(item)
		}
	}
	return a.verdicts()
}

// acceptance is one call of Accept under way.
type acceptance struct {
	Submissions
	now       time.Time
	records   map[string]record.Partition
	revisions []record.Revision
	catalog   *catalog.Catalog
}

func (a *acceptance) retireDeleted() {
	for _, p := range sortedPartitions(a.records) {
		if slices.ContainsFunc(a.Pushed, func(item record.PushedPolicy) bool { return item.Partition == p.Name }) {
			continue
		}
		p.Rejected = record.Rejection{}
		a.records[p.Name] = p
		if p.Live() {
			p.Deleted = true
			a.revise(p, "", record.Origin{Source: record.ByDelete})
		}
	}
}

func (a *acceptance) judge(item record.PushedPolicy) {
	p := a.records[item.Partition]
	if runsWith(p, item) {
		p.Rejected = record.Rejection{}
		a.records[p.Name] = p
		return
	}
	basis := a.basis()
	if p.Rejected.Of(item) && p.Rejected.Basis == basis {
		return
	}
	p.Name = item.Partition
	next, err := a.admit(p, item)
	if err != nil {
		reason := fmt.Sprintf("%.4000s", err) // The limit keeps the record well within an item's size.
		p.Rejected = record.Rejection{Digest: item.Digest(), WriteID: item.WriteID, Reason: reason, Basis: basis}
		a.records[p.Name] = p
		return
	}
	item.Origin.Source = cmp.Or(item.Origin.Source, record.ByRawItem)
	a.revise(next, item.Text, item.Origin)
}

// admit gives the record with the item in force, or says why that can't be.
func (a *acceptance) admit(p record.Partition, item record.PushedPolicy) (record.Partition, error) {
	if p.Digest != item.Digest() { // The same text keeps its types, even after a deletion.
		next, err := a.resolve(item, readerFor(p, item))
		if err != nil {
			return p, err
		}
		next.Pools = inEarlierOrder(next.Pools, p.Policy.Pools)
		next = pinned(a.Region.Priced(next), policy.Pool.CurrentRank)
		p.Policy, p.Former, p.Digest = next, formerPools(p, next), item.Digest()
		p.MemoryRules = memoryRules
		p = withinSize(p)
		if err := p.CheckSize(); err != nil {
			return p, err
		}
	}
	p.Deleted, p.Rejected = false, record.Rejection{}
	return p, checkClashes(sortedPartitions(a.records), p)
}

// policyReader reads an item's text.
type policyReader func(*catalog.Catalog, policy.File) ([]policy.Document, error)

// readerFor gives every check to an item, unless a resize or a rollback made it from a revision
// that was accepted. The store drops an item's origin once its text is edited by hand.
func readerFor(p record.Partition, item record.PushedPolicy) policyReader {
	resizes := item.Origin.Source == record.ByResize && p.Live()
	rollsBack := item.Origin.Source == record.ByRollback && p.Revision > 0
	if resizes || rollsBack {
		return policy.ReadAccepted
	}
	return func(cat *catalog.Catalog, file policy.File) ([]policy.Document, error) { return policy.Read(cat, file) }
}

func (a *acceptance) resolve(item record.PushedPolicy, read policyReader) (policy.Partition, error) {
	switch {
	case item.Text == "":
		return policy.Partition{}, errors.New(`the item has no "policy" attribute of type S; put the policy's JSON there`)
	case len(item.Text) > record.MaxPolicyText:
		return policy.Partition{}, fmt.Errorf("the policy takes %d bytes, but an item holds %d; use globs, or split the partition", len(item.Text), record.MaxPolicyText)
	case a.catalog == nil:
		a.catalog = a.Region.Catalog(a.Builtin)
	}
	docs, err := read(a.catalog, policy.Item(item.Text))
	if err != nil {
		return policy.Partition{}, a.Region.Explain(a.Builtin, err)
	}
	if len(docs) != 1 || docs[0].Partition.Name != item.Partition {
		return policy.Partition{}, fmt.Errorf("the item's key is %q, so it must hold the policy of that one partition", item.Partition)
	}
	return docs[0].Partition, a.Region.Check(docs[0].Partition)
}

func (a *acceptance) revise(p record.Partition, text string, origin record.Origin) {
	p.Revision, p.AcceptedAt = p.Revision+1, a.now
	a.records[p.Name] = p
	a.revisions = append(a.revisions, record.Revision{Partition: p.Name, Number: p.Revision, At: a.now, Origin: origin, Text: text})
}

// basis changes whenever a rejected item might be judged otherwise.
func (a *acceptance) basis() string {
	records, changing := sortedPartitions(a.records), 0
	for _, p := range records {
		if p.Changing() {
			changing++
		}
	}
	_, version := record.InForce(records)
	return fmt.Sprintf("%s/%d/%d", version, changing, a.Region.Version)
}

// verdicts puts the revisions last, since they may take names that the others free.
func (a *acceptance) verdicts() (verdicts []Verdict) {
	before := partitionsByName(a.Stored)
	for _, p := range sortedPartitions(a.records) {
		old := before[p.Name]
		changed := p.Rejected != old.Rejected || p.Changing() != old.Changing() || p.MemoryRules != old.MemoryRules
		if changed && p.Revision == old.Revision {
			verdicts = append(verdicts, Verdict{Partition: p})
		}
	}
	for _, r := range a.revisions {
		verdicts = append(verdicts, Verdict{a.records[r.Partition], r})
	}
	return verdicts
}

func runsWith(p record.Partition, item record.PushedPolicy) bool {
	return p.Live() && p.Digest == item.Digest()
}

func partitionsByName(records []record.Partition) map[string]record.Partition {
	named := make(map[string]record.Partition, len(records))
	for _, p := range records {
		named[p.Name] = p
	}
	return named
}

func sortedPartitions(records map[string]record.Partition) []record.Partition {
	return slices.SortedFunc(maps.Values(records), func(a, b record.Partition) int { return cmp.Compare(a.Name, b.Name) })
}
