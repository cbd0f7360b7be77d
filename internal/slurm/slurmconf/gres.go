package slurmconf

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// GresFile is the file beside the include file that the site's gres.conf includes.
const GresFile = "nodewake-gres.conf"

// devicesMark starts a line of GresFile within the include file. Stored there,
// the line passes through --config-filter, and the two files can never disagree.
const devicesMark = "# " + GresFile + ": "

// Gres gives the text of GresFile that goes with an include file.
func Gres(include []byte) []byte {
	out := []byte("# Written by nodewake from its policies. Edits here will be lost.\n")
	for line := range bytes.Lines(include) {
		if rest, ok := bytes.CutPrefix(line, []byte(devicesMark)); ok {
			out = append(out, rest...)
		}
	}
	return out
}

// gres is the value of Gres= on a pool's NodeName line. A job that names no model gets any.
func gres(pool policy.Pool) string {
	if pool.Type.GPUs == 0 {
		return `""`
	}
	if model := gpuModel(pool); model != "" {
		return fmt.Sprintf("gpu:%s:%d", model, pool.Type.GPUs)
	}
	return fmt.Sprintf("gpu:%d", pool.Type.GPUs)
}

// gpuModel is the model that all of the pool's types have, as a GRES type. The types
// must also be of one family, so that the model changes only together with the pool's shape.
func gpuModel(pool policy.Pool) string {
	if slices.ContainsFunc(pool.Alternatives, func(t catalog.InstanceType) bool {
		return t.GPUModel != pool.Type.GPUModel || t.Family() != pool.Type.Family()
	}) {
		return ""
	}
	words := strings.FieldsFunc(strings.ToLower(pool.Type.GPUModel), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	return strings.Join(words, "_")
}

// deviceFiles names as many GPUs as the pool's main type has, so an alternative's
// extra GPUs go unused. slurmd drops a GPU without a file, and slurmctld
// refuses AutoDetect for cloud nodes.
func deviceFiles(t catalog.InstanceType) string {
	prefix, first := "/dev/nvidia", 0
	if strings.HasPrefix(t.GPUModel, "Radeon") {
		prefix, first = "/dev/dri/renderD", 128
	}
	if t.GPUs == 1 {
		return fmt.Sprint(prefix, first)
	}
	return fmt.Sprintf("%s[%d-%d]", prefix, first, first+t.GPUs-1)
}

// writeDevices gives pools with the same GPUs one line, because slurmctld parses the whole
// of gres.conf anew for every cloud node.
func writeDevices(out *bytes.Buffer, groups []group) {
	var kinds []string
	nodes := map[string][]string{}
	for _, g := range groups {
		if g.pool.Type.GPUs == 0 {
			continue
		}
		kind := "File=" + deviceFiles(g.pool.Type)
		if model := gpuModel(g.pool); model != "" {
			kind = "Type=" + model + " " + kind
		}
		if nodes[kind] == nil {
			kinds = append(kinds, kind)
		}
		nodes[kind] = append(nodes[kind], g.nodes())
	}
	if len(kinds) > 0 {
		out.WriteByte('\n')
	}
	for _, kind := range kinds {
		fmt.Fprintf(out, "%sNodeName=%s Name=gpu %s\n", devicesMark, strings.Join(nodes[kind], ","), kind)
	}
}
