package policy

import (
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
)

// reportSharedImages refuses an image that pools of two architectures use. CheckTogether
// leaves this out: a stored policy with the mistake would otherwise block the push that
// corrects it.
func reportSharedImages(drafts []draft) {
	type use struct {
		partition string
		machine   catalog.InstanceType
	}
	first, reported := map[string]use{}, map[string]bool{}
	for _, d := range drafts {
		for i, pool := range d.Pools {
			image := pool.Launch.Image
			switch other, used := first[image]; {
			case image == "" || reported[image]:
			case !used:
				first[image] = use{d.Name, pool.Type}
			case other.machine.Arch != pool.Type.Arch:
				reported[image] = true
				d.reader.fail(d.poolAt[i], `image %s can't boot both %s (%s) and %s (%s, in partition %q); give each architecture's pools their own "image"`,
					image, pool.Type.Name, pool.Type.Arch, other.machine.Name, other.machine.Arch, text.Excerpt(other.partition))
			}
		}
	}
}
