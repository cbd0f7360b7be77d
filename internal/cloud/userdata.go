package cloud

import (
	"strings"

	"github.com/nodewake/nodewake/internal/topology"
	"github.com/nodewake/nodewake/internal/userdata"
)

// userData is the stack's, with a pool's own set-up script if it names one.
func (w Wiring) userData(setupScript string) string {
	node := w.Settings.Node
	if rest, inS3 := strings.CutPrefix(setupScript, "s3://"); inS3 {
		bucket, key, _ := strings.Cut(rest, "/")
		node.Setup.Object, node.Setup.Path = topology.Object{Bucket: bucket, Key: key}, ""
	} else if setupScript != "" {
		node.Setup.Object, node.Setup.Path = topology.Object{}, setupScript
	}
	return userdata.Render(w.Settings.Cluster, node)
}
