package importer

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/shared/policy"
)

// The settings here are those that more than one format has. Most functions
// return no setting for a value that the config lacks.

// set makes a setting that only policy.Read can refuse.
func set[T any](from *value, change func(*T)) setting[T] {
	return setting[T]{from: from, apply: func(target *T) error {
		change(target)
		return nil
	}}
}

func with(m map[string]string, key, text string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = text
	return m
}

// id makes the setting for the name or id of an AWS resource.
func (im *importer) id(n *value, put func(p *Pool, id string)) []setting[Pool] {
	if n.placeholder != "" {
		return []setting[Pool]{leftOut(n)}
	}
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

func (im *importer) ids(n *value, put func(p *Pool, id string)) (settings []setting[Pool]) {
	if n.placeholder != "" {
		return []setting[Pool]{leftOut(n)}
	}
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
func (im *importer) idleTimeout(n *value, unit string) setting[Pool] {
	const parallelClusterMinutes = 10
	timeout := "never"
	if !strings.EqualFold(n.text, "INFINITE") {
		if number := im.wholeNumber(n, -1, parallelClusterMinutes); number >= 0 {
			timeout = strconv.Itoa(number) + unit
		}
	}
	s := set(n, func(p *Pool) { p.IdleTimeout = timeout })
	s.overrideKey = "idle"
	return s
}

func (im *importer) bootTimeout(seconds *value) []setting[Pool] {
	return im.number(seconds, func(p *Pool, n int) { p.BootTimeout = strconv.Itoa(n) + "s" })
}

func (im *importer) number(n *value, put func(*Pool, int)) []setting[Pool] {
	if !n.given() {
		return nil
	}
	number := im.wholeNumber(n, 1, 1)
	return []setting[Pool]{set(n, func(p *Pool) { put(p, number) })}
}

// realMemory converts the MiB that jobs may use into memory_headroom, which is the rest.
func (im *importer) realMemory(n *value) []setting[Pool] {
	if !n.given() {
		return nil
	}
	mib := im.wholeNumber(n, 1, 1)
	return []setting[Pool]{{from: n, overrideKey: "memory", apply: func(p *Pool) error {
		t, _ := im.catalog.Lookup(p.InstanceType)
		if mib > t.MemoryMiB {
			return &policy.UnsupportedError{InstanceType: t.Name, Cannot: fmt.Sprintf("give jobs %d MiB", mib)}
		}
		p.MemoryHeadroom = fmt.Sprintf("%dM", t.MemoryMiB-mib)
		return nil
	}}}
}

func (im *importer) smtOff(n *value, byDefault bool) setting[Pool] {
	off := im.boolean(n, byDefault)
	return set(n, func(p *Pool) {
		if off {
			p.SMT = new(false)
		}
	})
}

// efa also gives the feature that ParallelCluster does, for --constraint.
func (im *importer) efa(n *value) setting[Pool] {
	on := im.boolean(n, false)
	return set(n, func(p *Pool) {
		p.EFA = on
		if on {
			p.addFeature("efa")
		}
	})
}

// gpuFeature gives the feature that ParallelCluster does, for --constraint.
func (im *importer) gpuFeature() setting[Pool] {
	return set(&value{}, func(p *Pool) {
		if t, _ := im.catalog.Lookup(p.InstanceType); t.GPUs > 0 {
			p.addFeature("gpu")
		}
	})
}

// tagVariable matches what aws-plugin-for-slurm replaces in a tag at launch.
var tagVariable = regexp.MustCompile(`\{(ip_address|node_name|hostname)\}`)

// tags reads a list of Key and Value.
func (im *importer) tags(n *value) (settings []setting[Pool]) {
	if n.placeholder != "" {
		return []setting[Pool]{leftOut(n)}
	}
	for _, tag := range im.items(n) {
		key, tagValue := tag.at("Key"), tag.at("Value")
		if tag.firstUnfilled() != nil {
			settings = append(settings, leftOut(tag))
			continue
		}
		if im.text(key) == "" {
			tag.whyUnused = "a tag needs a Key"
			continue
		}
		text := im.text(tagValue)
		settings = append(settings, setting[Pool]{from: key, with: []*value{tagValue}, overrideKey: "tag " + key.text, apply: func(p *Pool) error {
			if tagVariable.MatchString(text) {
				return errors.New("nodewake fills in no variables in tags")
			}
			p.Tags = with(p.Tags, key.text, text)
			return nil
		}})
	}
	return settings
}
