package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodewake/nodewake/shared/policy"
)

type (
	mapping = types.LaunchTemplateBlockDeviceMappingRequest
	volume  = types.LaunchTemplateEbsBlockDeviceRequest
)

func (f *Fleet) readImage(ctx context.Context, id string) (types.Image, error) {
	out, err := f.ec2.DescribeImages(ctx, &ec2.DescribeImagesInput{ImageIds: []string{id}})
	switch {
	case err != nil:
		return types.Image{}, failedReading("image "+id, err)
	case len(out.Images) == 0:
		// This is the answer for an image that is disabled, newly deregistered or no longer shared.
		return types.Image{}, settingError{codeImageNotFound, "this account has no image " + id + " in this region"}
	case out.Images[0].State != types.ImageStateAvailable:
		// An image in the making may not list its disks yet, and a template is never changed.
		return types.Image{}, settingError{codeImageUnavailable, fmt.Sprintf("image %s is %s", id, out.Images[0].State)}
	}
	return out.Images[0], nil
}

// disks overrides each EBS disk of the image and of the base template, so that
// none is unencrypted or outlives its instance. EC2 takes what a mapping leaves
// out from the image, by its device name.
func (r recipe) disks(image types.Image, disks []mapping) ([]mapping, error) {
	var root *volume
	var imageGiB int32
	for _, own := range image.BlockDeviceMappings {
		if own.Ebs == nil {
			continue
		}
		device := aws.ToString(own.DeviceName)
		n := slices.IndexFunc(disks, func(m mapping) bool { return aws.ToString(m.DeviceName) == device })
		if n < 0 {
			n, disks = len(disks), append(disks, mapping{DeviceName: &device, Ebs: &volume{}})
		}
		if device == aws.ToString(image.RootDeviceName) {
			disks[n].Ebs = cmp.Or(disks[n].Ebs, &volume{})
			root, imageGiB = disks[n].Ebs, aws.ToInt32(own.Ebs.VolumeSize)
		}
	}
	for _, disk := range disks {
		if disk.Ebs != nil {
			disk.Ebs.Encrypted, disk.Ebs.DeleteOnTermination = aws.Bool(true), aws.Bool(true)
		}
	}
	switch {
	case root != nil:
		r.setRoot(root, imageGiB)
	case r.Disk != policy.Disk{} || r.HibernationMiB > 0:
		return nil, settingError{codeBadMapping, fmt.Sprintf(`image %s has no EBS root disk, which "disk" and hibernation need`, r.Image)}
	}
	return disks, nil
}

func (r recipe) setRoot(root *volume, imageGiB int32) {
	// The console writes the snapshot of the template's own image here, and ours may be another.
	root.SnapshotId = nil
	switch {
	case r.Disk.SizeGiB > 0:
		root.VolumeSize = count32(r.Disk.SizeGiB)
	case r.HibernationMiB > 0:
		memoryGiB := (r.HibernationMiB + 1023) / 1024
		root.VolumeSize = count32(int(max(imageGiB, aws.ToInt32(root.VolumeSize))) + memoryGiB)
	}
	if r.Disk.Throughput > 0 {
		root.VolumeType, root.Throughput = types.VolumeTypeGp3, count32(r.Disk.Throughput)
	}
	if r.Disk.IOPS > 0 {
		root.VolumeType, root.Iops = types.VolumeTypeGp3, count32(r.Disk.IOPS)
	}
	if r.Disk.InitializationRate > 0 {
		root.VolumeInitializationRate = count32(r.Disk.InitializationRate)
	}
}
