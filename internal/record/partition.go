package record

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/shared/policy"
)

// PushedPolicy is an item of the policies table, as an admin wrote it.
type PushedPolicy struct {
	Partition string
	Text      string
}

// Digest identifies the item's text.
func (p PushedPolicy) Digest() string { return digest(p.Text) }

// Partition holds the last good policy of a partition.
type Partition struct {
	Meta
	Name string `json:"partition"`
	// Policy is in force. It is empty if no valid one was ever pushed.
	Policy policy.Partition `json:"-"`
	// Former has earlier versions of pools that Policy removes, shrinks or
	// reshapes. Slurm may still have their nodes, until the agent says otherwise.
	Former []policy.Pool `json:"-"`
	// Deleted marks a partition that is retiring as its jobs finish. Once it has
	// gone from Slurm, the record has no Digest.
	Deleted bool `json:"deleted,omitempty"`
	// Revision counts the accepted changes, a deletion included.
	Revision int `json:"revision,omitempty"`
	// Digest is that of the pushed text that Policy came from.
	Digest     string    `json:"digest,omitempty"`
	AcceptedAt time.Time `json:"accepted_at,omitzero"`
	// Rejected says why the policies table now holds something else.
	Rejected Rejection `json:"rejected,omitzero"`
	// ClosedUntil is set while the stack is being removed. It lapses, so that a
	// teardown which dies leaves a working cluster.
	ClosedUntil time.Time `json:"closed_until,omitzero"`
}

// Pool finds the version of a pool that has a shape, or with no shape given, the newest.
func (p Partition) Pool(name, shape string) (policy.Pool, bool) {
	for _, pools := range [][]policy.Pool{p.Policy.Pools, p.Former} {
		for _, pool := range pools {
			if pool.Name == name && (shape == "" || pool.Shape() == shape) {
				return pool, true
			}
		}
	}
	return policy.Pool{}, false
}

// Rejection is a pushed policy that wasn't taken.
type Rejection struct {
	Digest string `json:"digest,omitempty"`
	Reason string `json:"reason"`
}

// InForce lists the accepted policies by name, and the version that stands for them all.
func InForce(records []Partition) ([]policy.Partition, events.ConfigVersion) {
	records = slices.Clone(records)
	slices.SortFunc(records, func(a, b Partition) int { return strings.Compare(a.Name, b.Name) })
	var policies []policy.Partition
	var digests strings.Builder
	for _, r := range records {
		if r.Digest == "" {
			continue
		}
		fmt.Fprint(&digests, r.Digest, r.Revision)
		if !r.Deleted {
			policies = append(policies, r.Policy)
		}
	}
	return policies, events.ConfigVersion(digest(digests.String()))
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
