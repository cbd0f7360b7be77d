package catalog

import (
	"errors"
	"strings"
	"unicode"
)

// Arch is a processor architecture, spelled as EC2 spells it.
type Arch string

// The architectures that can run a node.
const (
	X86 Arch = "x86_64"
	ARM Arch = "arm64"
)

// InstanceType is what nodewake needs to know about an EC2 instance type.
type InstanceType struct {
	Name           string `json:"name"`
	Arch           Arch   `json:"arch"`
	Cores          int    `json:"cores"`
	ThreadsPerCore int    `json:"threads_per_core"`
	MemoryMiB      int    `json:"memory_mib"`
	GPUs           int    `json:"gpus,omitempty"`
	GPUModel       string `json:"gpu_model,omitempty"`
	EFA            bool   `json:"efa,omitempty"`
	Hibernation    bool   `json:"hibernation,omitempty"`
	Spot           bool   `json:"spot,omitempty"`
	// HourlyUSD is the on-demand list price in us-east-1, or 0 when unknown.
	HourlyUSD float64 `json:"hourly_usd,omitempty"`
}

// Family is the part of the name before the dot, such as "r7a".
func (t InstanceType) Family() string {
	family, _, _ := strings.Cut(t.Name, ".")
	return family
}

// Metal reports whether the type is bare metal, for which EC2 takes no CPU options.
func (t InstanceType) Metal() bool { return strings.Contains(t.Name, ".metal") }

// CheckUsable says why the type can't back a node, or returns nil if it can.
func (t InstanceType) CheckUsable() error {
	switch {
	case t.Arch == X86 || t.Arch == ARM:
		return nil
	case strings.HasSuffix(string(t.Arch), "_mac"):
		return errors.New("EC2 runs Macs only on Dedicated Hosts, which are rented for 24 hours at least")
	default:
		return errors.New("nodes must be x86_64 or arm64, not " + string(t.Arch))
	}
}

// QuotaGroup is Service Quotas' name for the families that share a type's vCPU
// quota. It goes by the letters before the generation, since no API gives it.
func QuotaGroup(instanceType string) string {
	letters := strings.TrimSuffix(instanceType, strings.TrimLeftFunc(instanceType, unicode.IsLetter))
	switch letters {
	case "g", "gr", "vt":
		return "G and VT"
	case "dl", "f", "p", "x", "hpc":
		return strings.ToUpper(letters)
	case "inf":
		return "Inf"
	case "trn":
		return "Trn"
	case "u":
		return "High Memory"
	}
	return "Standard"
}
