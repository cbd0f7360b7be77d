package importer

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The settings here are those that more than one format has. Most give none
// for a value that isn't there.

// set makes a setting that only policy.Read can refuse.
func set[T any](from *node, change func(*T)) setting[T] {
	return setting[T]{from: from, apply: func(target *T) error {
		change(target)
		return nil
	}}
}

func with(m map[string]string, key, value string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = value
	return m
}

// id carries the name or id of something in AWS.
func (im *importer) id(n *node, put func(p *Pool, id string)) []setting[Pool] {
	if im.text(n) == "" {
		return nil
	}
	return []setting[Pool]{{from: n, apply: func(p *Pool) error {
		if placeholderID.MatchString(n.text) {
			return fmt.Errorf("%s is a placeholder; put the real id in the policy", n)
		}
		put(p, n.text)
		return nil
	}}}
}

func (im *importer) ids(n *node, put func(p *Pool, id string)) (settings []setting[Pool]) {
	for _, item := range im.items(n) {
		settings = append(settings, im.id(item, put)...)
	}
	return settings
}

func putImage(p *Pool, id string)          { p.Image = id }
func putSubnet(p *Pool, id string)         { p.Subnets = append(p.Subnets, id) }
func putSecurityGroup(p *Pool, id string)  { p.SecurityGroups = append(p.SecurityGroups, id) }
func putPlacementGroup(p *Pool, id string) { p.PlacementGroup = id }

// idleTimeout reads a number of the unit, which is "m" or "s".
func (im *importer) idleTimeout(n *node, unit string) setting[Pool] {
	const parallelClusterMinutes = 10
	timeout := "never"
	if !strings.EqualFold(n.text, "INFINITE") {
		if number := im.whole(n, -1, parallelClusterMinutes); number >= 0 {
			timeout = strconv.Itoa(number) + unit
		}
	}
	s := set(n, func(p *Pool) { p.IdleTimeout = timeout })
	s.slot = "idle"
	return s
}

func (im *importer) bootTimeout(seconds *node) []setting[Pool] {
	return im.number(seconds, func(p *Pool, n int) { p.BootTimeout = strconv.Itoa(n) + "s" })
}

func (im *importer) number(n *node, put func(*Pool, int)) []setting[Pool] {
	if !n.given() {
		return nil
	}
	number := im.whole(n, 1, 1)
	return []setting[Pool]{set(n, func(p *Pool) { put(p, number) })}
}

// realMemory reads the MiB that jobs may use, where a policy gives those that they may not.
func (im *importer) realMemory(n *node) []setting[Pool] {
	if !n.given() {
		return nil
	}
	mib := im.whole(n, 1, 1)
	return []setting[Pool]{{from: n, slot: "memory", apply: func(p *Pool) error {
		t, _ := im.catalog.Lookup(p.InstanceType)
		if mib > t.MemoryMiB {
			return incapable{t.Name, fmt.Sprintf("give jobs %d MiB", mib)}
		}
		p.MemoryHeadroom = fmt.Sprintf("%dM", t.MemoryMiB-mib)
		return nil
	}}}
}

func (im *importer) smtOff(n *node, byDefault bool) setting[Pool] {
	off := im.boolean(n, byDefault)
	return set(n, func(p *Pool) {
		if off {
			p.SMT = new(false)
		}
	})
}

// efa also gives the feature that ParallelCluster does, for --constraint.
func (im *importer) efa(n *node) setting[Pool] {
	on := im.boolean(n, false)
	return set(n, func(p *Pool) {
		if p.EFA = on; on {
			p.addFeature("efa")
		}
	})
}

// gpuFeature gives the feature that ParallelCluster does, for --constraint.
func (im *importer) gpuFeature() setting[Pool] {
	return set(&node{}, func(p *Pool) {
		if t, _ := im.catalog.Lookup(p.InstanceType); t.GPUs > 0 {
			p.addFeature("gpu")
		}
	})
}

// tagVariable matches what aws-plugin-for-slurm replaces in a tag at launch.
var tagVariable = regexp.MustCompile(`\{(ip_address|node_name|hostname)\}`)

// tags reads a list of Key and Value.
func (im *importer) tags(n *node) (settings []setting[Pool]) {
	for _, tag := range im.items(n) {
		key, value := tag.at("Key"), tag.at("Value")
		if im.text(key) == "" {
			tag.spare = "a tag needs a Key"
			continue
		}
		text := im.text(value)
		settings = append(settings, setting[Pool]{from: key, with: []*node{value}, slot: "tag " + key.text, apply: func(p *Pool) error {
			if tagVariable.MatchString(text) {
				return errors.New("nodewake fills in no variables in tags")
			}
			p.Tags = with(p.Tags, key.text, text)
			return nil
		}})
	}
	return settings
}
