package fakeec2

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nodewake/nodewake/shared/catalog"
)

const (
	rootDevice = "/dev/xvda"
	imageGiB   = 8
)

type image struct {
	ID       string       `xml:"imageId"`
	State    string       `xml:"imageState"`
	Arch     catalog.Arch `xml:"architecture,omitempty"`
	Platform string       `xml:"platformDetails"`
	Root     string       `xml:"rootDeviceName"`
	Devices  []device     `xml:"blockDeviceMapping>item"`
}

type device struct {
	Name          string  `xml:"deviceName"`
	InstanceStore string  `xml:"virtualName,omitempty"`
	Volume        *volume `xml:"ebs"`
}

type volume struct {
	SizeGiB             int  `xml:"volumeSize"`
	Encrypted           bool `xml:"encrypted"`
	DeleteOnTermination bool `xml:"deleteOnTermination"`
}

// DeregisterImage makes an image unknown. Until then, every id that starts
// with "ami-" names one.
func (e *EC2) DeregisterImage(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.gone[id] = true
}

func (e *EC2) checkImage(id string) *apiError {
	switch {
	case !strings.HasPrefix(id, "ami-"):
		return badRequest("InvalidAMIID.Malformed", fmt.Sprintf(`Invalid id: %q (expecting "ami-...")`, id))
	case e.gone[id]:
		return badRequest("InvalidAMIID.NotFound", "The image id '["+id+"]' does not exist")
	}
	return nil
}

// architecture knows that of local mode's own images. Any other has none, and suits every type.
func architecture(image string) catalog.Arch {
	return map[string]catalog.Arch{"ami-local-x86": catalog.X86, "ami-local-arm": catalog.ARM}[image]
}

// platform is plain Linux for all but two ids.
func platform(image string) string {
	return cmp.Or(map[string]string{"ami-local-rhel": "Red Hat Enterprise Linux", "ami-local-byol": "Red Hat BYOL Linux"}[image], "Linux/UNIX")
}

func checkArchitecture(image string, it catalog.InstanceType) *apiError {
	if arch := architecture(image); arch != "" && arch != it.Arch {
		return badRequest("InvalidParameterValue", fmt.Sprintf(
			"The architecture '%s' of the specified instance type does not match the architecture '%s' of the specified AMI.", it.Arch, arch))
	}
	return nil
}

// describeImages gives each image the disks that need the most care: neither
// is encrypted, and the second would outlive its instance.
func (e *EC2) describeImages(q query) (reply, *apiError) {
	ids := q.List("ImageId")
	if len(ids) == 0 {
		return nil, missing("ImageId")
	}
	var images []image
	for _, id := range ids {
		if failure := e.checkImage(id); failure != nil {
			return nil, failure
		}
		images = append(images, image{ID: id, State: "available", Arch: architecture(id), Platform: platform(id), Root: rootDevice, Devices: []device{
			{Name: rootDevice, Volume: &volume{SizeGiB: imageGiB, DeleteOnTermination: true}},
			{Name: "/dev/sdb", InstanceStore: "ephemeral0"},
			{Name: "/dev/sdf", Volume: &volume{SizeGiB: imageGiB}},
		}})
	}
	return listOf("imagesSet", images, ""), nil
}
