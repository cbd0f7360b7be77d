package policy

import "cmp"

// The list prices of a gp3 volume in us-east-1, in USD a month, from copies of aws.amazon.com/ebs/pricing
// that were read in January 2027. The first 3,000 IOPS and 125 MiB/s are free.
const (
	DiskUSDPerGiB   = 0.08
	diskUSDPerIOPS  = 0.005
	diskUSDPerMiBps = 0.04
	baseMiBps       = 125
)

// AssumedImageGiB stands for the size of an image's root volume, which only EC2 knows.
const AssumedImageGiB = 20

// WarmDiskMonthlyUSD is what the root volume of one of the pool's warm instances costs. A policy can
// name no other type of volume than gp3, and an image's own type is taken to be gp3 too.
func (p Pool) WarmDiskMonthlyUSD() float64 {
	disk, defaultGiB := p.Launch.Disk, AssumedImageGiB
	if p.WarmMode == Hibernate {
		// A launch adds room for the memory only where the policy gives no size.
		defaultGiB += (p.Type.MemoryMiB + 1023) / 1024
	}
	return float64(cmp.Or(disk.SizeGiB, defaultGiB))*DiskUSDPerGiB +
		float64(max(0, disk.IOPS-baseIOPS))*diskUSDPerIOPS +
		float64(max(0, disk.Throughput-baseMiBps))*diskUSDPerMiBps
}
