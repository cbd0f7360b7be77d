package fakeec2

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/nodewake/nodewake/shared/catalog"
)

const maxTypesPageSize = 100

// MadeUpType is an instance type that only the stand-in has. It plays a type
// that is newer than the built-in catalogue.
func MadeUpType() catalog.InstanceType {
	return catalog.InstanceType{Name: "local1.made-up", Arch: catalog.X86, Cores: 3, ThreadsPerCore: 1, MemoryMiB: 6144, Spot: true, HourlyUSD: 0.123}
}

func (e *EC2) lookUpType(name string) (catalog.InstanceType, bool) {
	if madeUp := MadeUpType(); name == madeUp.Name {
		return madeUp, true
	}
	return e.cfg.KnownType(name)
}

// listTypes gives the known types that have a built-in name, and the made-up
// one. Their order is not the catalogue's, as EC2's isn't.
func (e *EC2) listTypes() []catalog.InstanceType {
	if e.types == nil {
		builtin, _ := catalog.Builtin().Match("*") // The glob is valid.
		e.types = []catalog.InstanceType{MadeUpType()}
		for _, named := range slices.Backward(builtin) {
			if t, ok := e.cfg.KnownType(named.Name); ok {
				e.types = append(e.types, t)
			}
		}
	}
	return e.types
}

// networkCards knows only some of the types that have several.
func networkCards(t catalog.InstanceType) int {
	byFamilyOrType := map[string]int{"hpc7a": 2, "p4d": 4, "p5.48xlarge": 32}
	return cmp.Or(byFamilyOrType[t.Family()], byFamilyOrType[t.Name], 1)
}

type typeInfo struct {
	Name           string         `xml:"instanceType"`
	Architectures  []catalog.Arch `xml:"processorInfo>supportedArchitectures>item"`
	VCPUs          int            `xml:"vCpuInfo>defaultVCpus"`
	Cores          int            `xml:"vCpuInfo>defaultCores"`
	ThreadsPerCore int            `xml:"vCpuInfo>defaultThreadsPerCore"`
	MemoryMiB      int            `xml:"memoryInfo>sizeInMiB"`
	Markets        []string       `xml:"supportedUsageClasses>item"`
	Hibernation    bool           `xml:"hibernationSupported"`
	GPU            *gpuInfo       `xml:"gpuInfo>gpus>item"`
	EFA            bool           `xml:"networkInfo>efaSupported"`
	MaxEFAs        int            `xml:"networkInfo>efaInfo>maximumEfaInterfaces,omitempty"`
	Cards          []cardInfo     `xml:"networkInfo>networkCards>item"`
}

type gpuInfo struct {
	Model string `xml:"name"`
	Count int    `xml:"count"`
}

type cardInfo struct {
	Index int      `xml:"networkCardIndex"`
	Kinds []string `xml:"interfaceTypeSet>item"`
}

func infoOf(t catalog.InstanceType) typeInfo {
	info := typeInfo{
		Name: t.Name, Architectures: []catalog.Arch{t.Arch}, VCPUs: t.Cores * t.ThreadsPerCore, Cores: t.Cores, ThreadsPerCore: t.ThreadsPerCore,
		MemoryMiB: t.MemoryMiB, Markets: []string{"on-demand"}, Hibernation: t.Hibernation, EFA: t.EFA,
	}
	if t.Spot {
		info.Markets = append(info.Markets, "spot")
	}
	if t.GPUModel != "" {
		info.GPU = &gpuInfo{t.GPUModel, t.GPUs}
	}
	if t.EFA {
		info.MaxEFAs = networkCards(t)
		for n := range info.MaxEFAs {
			info.Cards = append(info.Cards, cardInfo{n, []string{"interface", "efa", "efa-only"}})
		}
	}
	return info
}

func (e *EC2) describeInstanceTypes(q query) (reply, *apiError) {
	var infos []typeInfo
	for _, name := range q.List("InstanceType") {
		t, ok := e.lookUpType(name)
		if !ok {
			return nil, badRequest("InvalidInstanceType", "The following supplied instance types do not exist: ["+name+"]")
		}
		infos = append(infos, infoOf(t))
	}
	if len(infos) > 0 {
		return listOf("instanceTypeSet", infos, ""), nil
	}
	types, next, failure := pageOf(q, e.listTypes(), maxTypesPageSize)
	for _, t := range types {
		infos = append(infos, infoOf(t))
	}
	return listOf("instanceTypeSet", infos, next), failure
}

// pageOf picks the page that a call asks for, of a list that never changes.
func pageOf[T any](q query, all []T, maxSize int) (page []T, next string, failure *apiError) {
	size, from, failure := readPage(q, maxSize)
	page = all[min(from, len(all)):]
	if size := cmp.Or(size, maxSize); len(page) > size {
		page, next = page[:size], strconv.Itoa(from+size)
	}
	return page, next, failure
}

type offering struct {
	Type string `xml:"instanceType"`
	Zone string `xml:"location"`
}

// describeInstanceTypeOfferings has every type in every zone, but the made-up
// one, which like a new type is missing from the last.
func (e *EC2) describeInstanceTypeOfferings(q query) (reply, *apiError) {
	if kind := q.Get("LocationType"); kind != "availability-zone" {
		return nil, invalidValue("LocationType", kind)
	}
	var all []offering
	for _, zone := range Zones() {
		for _, t := range e.listTypes() {
			if offered(t.Name, zone) && !e.faults.fails(CodeUnsupported, Pool{Type: t.Name, Zone: zone}) {
				all = append(all, offering{t.Name, zone})
			}
		}
	}
	page, next, failure := pageOf(q, all, maxPageSize)
	return listOf("instanceTypeOfferingSet", page, next), failure
}

func offered(instanceType, zone string) bool {
	return instanceType != MadeUpType().Name || zone != "us-east-1c"
}
