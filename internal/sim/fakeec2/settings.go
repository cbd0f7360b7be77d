package fakeec2

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/shared/catalog"
)

const codeCannotHibernate = "UnsupportedHibernationConfiguration"

// settings is one version of a launch template: its LaunchTemplateData as it was sent.
type settings struct {
	query
	cpu cpuOptions
}

type cpuOptions struct {
	Cores          int `xml:"coreCount"`
	ThreadsPerCore int `xml:"threadsPerCore"`
}

func (s settings) image() string    { return s.Get("ImageId") }
func (s settings) hibernates() bool { return s.Get("HibernationOptions.Configured") == "true" }
func (s settings) protects() bool   { return s.Get("DisableApiTermination") == "true" }

// check gives the reason why the settings can't launch a type, if there is one.
// Any group, profile or key is taken to exist.
func (s settings) check(it catalog.InstanceType) *apiError {
	return cmp.Or(checkArchitecture(s.image(), it), s.checkProcessors(it), s.checkDisks(), s.checkHibernation(it), s.checkNetwork(it), s.checkPlace())
}

func badCombination(message string) *apiError {
	return badRequest("InvalidParameterCombination", message)
}

func (s settings) checkProcessors(it catalog.InstanceType) *apiError {
	switch {
	case s.cpu == cpuOptions{}:
	case s.cpu.Cores == 0 || s.cpu.ThreadsPerCore == 0:
		return badCombination("CpuOptions needs both CoreCount and ThreadsPerCore.")
	case strings.Contains(it.Name, ".metal"):
		return badRequest("UnsupportedOperation", "The "+it.Name+" instance type does not support specifying CpuOptions.")
	case s.cpu.Cores > it.Cores:
		return invalidValue("CoreCount", strconv.Itoa(s.cpu.Cores))
	case s.cpu.ThreadsPerCore > it.ThreadsPerCore:
		return invalidValue("ThreadsPerCore", strconv.Itoa(s.cpu.ThreadsPerCore))
	}
	return nil
}

// root reads the root volume's settings, which are absent if the image's own apply.
func (s settings) root() query {
	for _, disk := range s.Each("BlockDeviceMapping", "DeviceName") {
		if disk.Get("DeviceName") == rootDevice {
			return disk.In("Ebs")
		}
	}
	return query{}
}

func (s settings) rootGiB() int {
	size, _ := number(s.root(), "VolumeSize")
	return cmp.Or(size, imageGiB)
}

func (s settings) checkDisks() *apiError {
	switch root := s.root(); {
	case s.rootGiB() < imageGiB:
		return badRequest("InvalidBlockDeviceMapping", fmt.Sprintf("Volume of size %dGB is smaller than snapshot, expect size >= %dGB", s.rootGiB(), imageGiB))
	case root.Has("Throughput") && root.Get("VolumeType") != "gp3":
		return badCombination("The throughput parameter is supported only for gp3 volumes.")
	case root.Has("Iops") && !slices.Contains([]string{"gp3", "io1", "io2"}, root.Get("VolumeType")):
		return badCombination("The parameter iops is not supported for gp2 volumes.")
	}
	return nil
}

func (s settings) checkHibernation(it catalog.InstanceType) *apiError {
	switch {
	case !s.hibernates():
	case !it.Hibernation:
		return badRequest(codeCannotHibernate, "The instance type "+it.Name+" does not support hibernation.")
	case s.root().Get("Encrypted") != "true":
		return badRequest(codeCannotHibernate, "For hibernation, the root device volume must be encrypted.")
	case s.rootGiB()*1024 <= it.MemoryMiB:
		return badRequest(codeCannotHibernate, "For hibernation, the root device volume must be larger than the instance's memory.")
	}
	return nil
}

func (s settings) checkNetwork(it catalog.InstanceType) *apiError {
	for _, i := range s.Each("NetworkInterface", "DeviceIndex") {
		card, _ := number(i, "NetworkCardIndex")
		switch {
		case s.Has("SecurityGroupId") || s.Has("SecurityGroup"):
			return badCombination("Network interfaces and an instance-level security groups may not be specified on the same request")
		case strings.HasPrefix(i.Get("InterfaceType"), "efa") && !it.EFA:
			return badRequest("UnsupportedOperation", "EFA interfaces are not supported on "+it.Name)
		case card >= networkCards(it):
			return invalidValue("NetworkCardIndex", strconv.Itoa(card))
		}
	}
	return nil
}

func (s settings) checkPlace() *apiError {
	switch {
	case s.Has("Placement.GroupId") && s.Has("Placement.GroupName"):
		return badCombination("A placement group is specified by either its ID or its name.")
	case (s.Has("Placement.GroupId") || s.Has("Placement.GroupName")) && s.Get("InstanceMarketOptions.MarketType") == "capacity-block":
		return badCombination("Capacity Blocks do not support placement groups.")
	case s.Get("InstanceMarketOptions.SpotOptions.SpotInstanceType") == "persistent":
		return badCombination("A fleet does not support persistent Spot requests.")
	}
	return nil
}
