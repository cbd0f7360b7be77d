package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodewake/nodewake/shared/catalog"
)

// Types gives the region's instance types by family and then size, without prices.
func (s *Survey) Types(ctx context.Context) ([]catalog.InstanceType, error) {
	pages := ec2.NewDescribeInstanceTypesPaginator(s.ec2, &ec2.DescribeInstanceTypesInput{MaxResults: aws.Int32(typesPerPage)})
	var found []catalog.InstanceType
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing instance types: %w", err)
		}
		for _, info := range page.InstanceTypes {
			if t := instanceType(info); t.Cores > 0 && t.MemoryMiB > 0 {
				found = append(found, t)
			}
		}
	}
	slices.SortFunc(found, byFamilyThenSize)
	return slices.Compact(found), nil
}

func instanceType(info types.InstanceTypeInfo) catalog.InstanceType {
	cpu := cmp.Or(info.VCpuInfo, &types.VCpuInfo{})
	threads := max(1, aws.ToInt32(cpu.DefaultThreadsPerCore))
	t := catalog.InstanceType{
		Name:           string(info.InstanceType),
		Cores:          int(cmp.Or(aws.ToInt32(cpu.DefaultCores), aws.ToInt32(cpu.DefaultVCpus)/threads)),
		ThreadsPerCore: int(threads),
		MemoryMiB:      int(aws.ToInt64(cmp.Or(info.MemoryInfo, &types.MemoryInfo{}).SizeInMiB)),
		EFA:            aws.ToBool(cmp.Or(info.NetworkInfo, &types.NetworkInfo{}).EfaSupported),
		Hibernation:    aws.ToBool(info.HibernationSupported),
		Spot:           slices.Contains(info.SupportedUsageClasses, types.UsageClassTypeSpot),
	}
	for _, arch := range cmp.Or(info.ProcessorInfo, &types.ProcessorInfo{}).SupportedArchitectures {
		// The oldest types list i386 as well.
		if t.Arch == "" || arch != types.ArchitectureTypeI386 {
			t.Arch = catalog.Arch(arch)
		}
	}
	for _, gpu := range cmp.Or(info.GpuInfo, &types.GpuInfo{}).Gpus {
		t.GPUs, t.GPUModel = t.GPUs+int(aws.ToInt32(gpu.Count)), aws.ToString(gpu.Name)
	}
	return t
}

func byFamilyThenSize(a, b catalog.InstanceType) int {
	return cmp.Or(
		strings.Compare(a.Family(), b.Family()),
		cmp.Compare(a.Cores*a.ThreadsPerCore, b.Cores*b.ThreadsPerCore),
		cmp.Compare(a.MemoryMiB, b.MemoryMiB),
		strings.Compare(a.Name, b.Name),
	)
}
