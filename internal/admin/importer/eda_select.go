package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/shared/catalog"
)

// choice is a type that the config selects, with the patterns that did so.
type choice struct {
	catalog.InstanceType
	byFamily, byType pattern
}

func (c choice) source() *value {
	if c.byType.found() {
		return c.byType.source
	}
	return c.byFamily.source
}

// named reports whether the config spells the type out.
func (c choice) named() bool { return strings.ReplaceAll(c.byType.text, `\.`, ".") == c.Name }

// filter is Include or Exclude.
type filter struct{ families, types patterns }

func (e edaConfig) filter(key string) filter {
	e.members(e.instances.at(key))
	return filter{e.patterns(e.instances.at(key, "InstanceFamilies")), e.patterns(e.instances.at(key, "InstanceTypes"))}
}

func (f filter) all() patterns { return slices.Concat(f.families, f.types) }

// filters gives the config's own, or the tool's defaults where it has none.
func (e edaConfig) filters() (include, exclude filter) {
	include, exclude = e.filter("Include"), e.filter("Exclude")
	for _, p := range exclude.all() {
		carry(p.source)
	}
	families, types := e.instances.at("Include", "InstanceFamilies"), e.instances.at("Exclude", "InstanceTypes")
	oldFamilies := e.instances.at("Exclude", "InstanceFamilies")
	if e.legacy && !oldFamilies.given() {
		exclude.families = defaultPatterns(oldFamilies, edaOldFamilies)
	}
	if e.legacy && !types.given() {
		exclude.types = defaultPatterns(types, edaLegacyTypes)
	}
	switch {
	case len(include.all()) > 0:
	case len(exclude.all()) > 0 && !e.legacy:
		include.families = defaultPatterns(families, ".*")
		e.note(families, "the config includes nothing by name, so all families count")
	default:
		include.families = defaultPatterns(families, edaFamilies)
		if !e.legacy {
			both := e.boolean(e.instances.at("UseOnDemand"), true) && e.boolean(e.instances.at("UseSpot"), true)
			exclude.types = defaultPatterns(types, edaSurplusTypes(both)...)
		}
		e.note(families, "the config selects no types, so these are the tool's defaults, which differ between its versions; compare them with `sinfo`")
	}
	return include, exclude
}

func (e edaConfig) selectTypes() (chosen []choice) {
	include, exclude := e.filters()
	// This glob can't be malformed.
	all, _ := e.catalog.Match("*")
	e.noteUnmatched(include, all)
	largest, fits := e.largest(all), e.hardware()
	for _, t := range all {
		c := choice{t, include.families.first(t.Family()), include.types.first(t.Name)}
		if (c.byFamily.found() || c.byType.found()) && fits(c) && !e.excluded(c, exclude) && largest(c) && e.bigEnough(c) {
			chosen = append(chosen, c)
		}
	}
	return chosen
}

func (e edaConfig) noteUnmatched(include filter, all []catalog.InstanceType) {
	list := func(ps patterns, name func(catalog.InstanceType) string) {
		for _, p := range ps {
			p.source.whyUnused = "each type that it matches is left out, or is matched by an earlier pattern"
			if !slices.ContainsFunc(all, func(t catalog.InstanceType) bool { return p.regexp.MatchString(name(t)) }) {
				e.skip(p.source, "it matches nothing in nodewake's catalogue", printable(p.text))
			}
		}
	}
	list(include.families, catalog.InstanceType.Family)
	list(include.types, func(t catalog.InstanceType) string { return t.Name })
}

// excluded reports whether Exclude matches the type. It adds a note only if the pattern is the
// tool's default, or if Include names the same type.
func (e edaConfig) excluded(c choice, exclude filter) bool {
	by := exclude.families.first(c.Family())
	if !by.found() {
		by = exclude.types.first(c.Name)
	}
	switch {
	case !by.found():
		return false
	case !by.source.given():
		e.note(by.source, "left out by the tool's default", c.Name)
	case c.named():
		e.note(by.source, "left out, because Exclude beats Include", c.Name)
	}
	return true
}

// largest applies MaxSizeOnly. As the tool documents, types that are included by name are
// kept.
func (e edaConfig) largest(all []catalog.InstanceType) func(choice) bool {
	only := e.instances.at("Include", "MaxSizeOnly")
	carry(only)
	if !e.boolean(only, false) {
		return func(choice) bool { return true }
	}
	largest := map[string]catalog.InstanceType{}
	for _, t := range all {
		if !t.Metal() && t.Cores > largest[t.Family()].Cores {
			largest[t.Family()] = t
		}
	}
	return func(c choice) bool { return c.byType.found() || largest[c.Family()].Name == c.Name }
}

func (e edaConfig) bigEnough(c choice) bool {
	switch {
	case e.legacy || c.MemoryMiB >= edaMinMemoryMiB:
	case c.named():
		e.note(c.source(), "kept because the config names it, though the tool leaves out types under 4 GiB", c.Name)
	default:
		e.note(c.source(), "left out, as the tool leaves out types under 4 GiB", c.Name)
		return false
	}
	return true
}

// hardware applies the architecture and CpuVendor.
func (e edaConfig) hardware() func(choice) bool {
	architectures, vendors := e.architectures(), e.instances.at("CpuVendor")
	var wanted []string
	for _, item := range e.items(vendors) {
		wanted = append(wanted, e.choice(item, "", "amd", "aws", "intel"))
		carry(item)
	}
	return func(c choice) bool {
		which := c.Family() + ".*"
		if c.named() {
			which = c.Name
		}
		switch {
		case !slices.Contains(architectures, c.Arch):
			e.note(c.source(), "left out, for another architecture than the cluster's", which)
		case len(wanted) > 0 && !slices.Contains(wanted, vendor(c.InstanceType)):
			e.note(vendors, "left out, going by the family's name for its vendor", which)
		default:
			return true
		}
		return false
	}
}

func (e edaConfig) architectures() (all []catalog.Arch) {
	add := func(n *value) {
		all = append(all, catalog.Arch(e.choice(n, string(catalog.X86), string(catalog.X86), string(catalog.ARM))))
		carry(n)
	}
	if !e.legacy {
		add(e.cluster.at("Architecture"))
		return all
	}
	systems := e.instances.at("BaseOsArchitecture")
	e.note(systems, `only the architectures are read: a type gets one pool per market, not one per OS; copy a pool and give it an "image" for each`)
	for _, distribution := range e.members(systems) {
		for _, version := range e.members(distribution) {
			for _, item := range e.items(version) {
				add(item)
			}
		}
	}
	return all
}

// amdFamily matches an "a" after the generation, and the accelerated families with AMD hosts.
// The catalogue has no vendors.
var amdFamily = regexp.MustCompile(`^([a-z]+\da.*|g5|gr?6[ef]?|p5e?|inf2|f2)$`)

func vendor(t catalog.InstanceType) string {
	switch {
	case t.Arch == catalog.ARM:
		return "aws"
	case amdFamily.MatchString(t.Family()):
		return "amd"
	default:
		return "intel"
	}
}
