package wiring

import (
	"strings"

	"github.com/nodewake/nodewake/internal/node/userdata"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// userData is the stack's, with a pool's own set-up script if it names one.
func (w Wiring) userData(setupScript string) string {
	node := w.Settings.Node
	if rest, inS3 := strings.CutPrefix(setupScript, "s3://"); inS3 {
		bucket, key, _ := strings.Cut(rest, "/")
		node.Setup.Object, node.Setup.Path = resources.Object{Bucket: bucket, Key: key}, ""
	} else if setupScript != "" {
		node.Setup.Object, node.Setup.Path = resources.Object{}, setupScript
	}
	return userdata.Render(w.Settings.Cluster, node)
}
