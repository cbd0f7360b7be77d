package record

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/shared/policy"
)

// MaxPolicyText is the size in bytes of the largest policy. It leaves room in a
// DynamoDB item for what the history stores beside it.
const MaxPolicyText = 390_000

// PushedPolicy is an item of the policies table, as an admin wrote it.
type PushedPolicy struct {
	Partition string
	Text      string
	// Origin and WriteID are empty in an item that was put by hand.
	Origin Origin
	// WriteID tells two writes of the same text apart. The store chooses it.
	WriteID string
}

// PolicySwap replaces an item of the policies table. A zero Old is an item that
// must not exist yet, and a zero New deletes Old.
type PolicySwap struct{ Old, New PushedPolicy }

// Digest identifies the item's text.
func (p PushedPolicy) Digest() string { return digest(p.Text) }

// Partition keeps the last good policy of a partition.
type Partition struct {
	Meta
	Name string `json:"partition"`
	// Policy is in force. It is empty if no valid one was ever pushed.
	Policy policy.Partition `json:"-"`
	// Former has earlier versions of pools that Policy removes, shrinks or
	// reshapes. Slurm may still have their nodes, until the agent says otherwise.
	Former []policy.Pool `json:"-"`
	// Deleted marks a partition that is retiring as its jobs finish. Once it has
	// gone from Slurm, the record loses this mark, its Digest and its Policy.
	Deleted bool `json:"deleted,omitempty"`
	// Revision counts the accepted changes, a deletion included.
	Revision int `json:"revision,omitempty"`
	// Digest is that of the pushed text that Policy came from.
	Digest string `json:"digest,omitempty"`
	// AcceptedAt is the time of the last revision, other than one for prices.
	AcceptedAt time.Time `json:"accepted_at,omitzero"`
	// MemoryRules is the version of the rules that worked out Policy's memory.
	MemoryRules int `json:"memory_rules,omitempty"`
	// RerankedAt is when a change of prices last gave the pools new weights.
	RerankedAt time.Time `json:"reranked_at,omitzero"`
	// Rejected says why the policies table now holds something else.
	Rejected Rejection `json:"rejected,omitzero"`
	// ClosedUntil is set while the stack is being removed. It lapses, so that a
	// teardown which dies leaves a working cluster.
	ClosedUntil time.Time `json:"closed_until,omitzero"`
}

// Live says whether the partition has a policy and isn't retiring.
func (p Partition) Live() bool { return p.Digest != "" && !p.Deleted }

// Changing says whether Slurm may still have nodes that the partition is to lose.
func (p Partition) Changing() bool { return p.Deleted || len(p.Former) > 0 }

// CheckSize refuses a record that no item could hold. Its write would fail for
// ever, and block every change behind it.
func (p Partition) CheckSize() error {
	const most = 380_000 // Leaves room for a rejection.
	var plain, packed bytes.Buffer
	encoder := json.NewEncoder(&plain)
	if err := errors.Join(encoder.Encode(p.Policy), encoder.Encode(p.Former)); err != nil || plain.Len() <= most {
		return err
	}
	zipper := gzip.NewWriter(&packed)
	_, err := plain.WriteTo(zipper)
	if err = errors.Join(err, zipper.Close()); err != nil || packed.Len() <= most {
		return err
	}
	return fmt.Errorf("partition %s: its pools, with the %d that have yet to go, take %d bytes when compressed, but an item holds %d; use fewer alternatives, or split the partition",
		p.Name, len(p.Former), packed.Len(), most)
}

// Pool finds the version of a pool that has a shape, or with no shape given, the newest.
func (p *Partition) Pool(name, shape string) (policy.Pool, bool) {
	for _, pools := range [][]policy.Pool{p.Policy.Pools, p.Former} {
		for i := range pools {
			if pools[i].Name == name && (shape == "" || pools[i].Shape() == shape) {
				return pools[i], true
			}
		}
	}
	return policy.Pool{}, false
}

// Rejection is a pushed policy that wasn't taken.
type Rejection struct {
	Digest  string `json:"digest,omitempty"`
	WriteID string `json:"write_id,omitempty"`
	Reason  string `json:"reason"`
	// Basis stands for all else that the verdict depended on. While that stays
	// the same, the item isn't read again.
	Basis string `json:"basis,omitempty"`
}

// Of says whether item is the one that was rejected.
func (r Rejection) Of(item PushedPolicy) bool {
	return r.Digest == item.Digest() && r.WriteID == item.WriteID
}

// InForce lists the accepted policies by name, and the version that stands for them all.
func InForce(records []Partition) ([]policy.Partition, events.ConfigVersion) {
	records = slices.SortedFunc(slices.Values(records), func(a, b Partition) int { return strings.Compare(a.Name, b.Name) })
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
