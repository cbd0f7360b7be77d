package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/shared/catalog"
)

// NodeFeatures lists what --constraint can ask of the pool's nodes.
func (p Pool) NodeFeatures() []string {
	var list []string
	for _, f := range slices.Concat([]string{p.Name}, p.builtinFeatures(), p.Features) {
		if !slices.Contains(list, f) {
			list = append(list, f)
		}
	}
	return list
}

// builtinFeatures are those that nodewake adds. Each is true of every instance that the pool
// may launch.
func (p Pool) builtinFeatures() []string {
	list := []string{string(p.Type.Arch)}
	if !slices.ContainsFunc(p.Alternatives, func(t catalog.InstanceType) bool { return t.Name != p.Type.Name }) {
		list = append(list, p.Type.Name)
	}
	if !slices.ContainsFunc(p.Alternatives, func(t catalog.InstanceType) bool { return t.Family() != p.Type.Family() }) {
		list = append(list, p.Type.Family())
	}
	return append(list, string(p.Markets()[0]))
}

// Shape is a digest of what Slurm promises a job about the pool's instances. A
// node can't change it while it has a job or an instance.
func (p Pool) Shape() string {
	sum := sha256.Sum256(fmt.Append(nil, p.Type.Name, p.CPUs(), p.RealMemory, p.Type.GPUs, p.builtinFeatures()))
	return hex.EncodeToString(sum[:4])
}
