package policy

import (
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

// maxHostName is the longest label that DNS allows.
const maxHostName = 63

// nameForm is strict because names go into slurm.conf and onto command lines unquoted.
func nameForm() form {
	return textForm("a name", `"sim"`, `[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?`, maxHostName)
}

func (r *reader) name(v value) (string, bool) {
	f := nameForm()
	name, ok := r.text(v, f.noun, f.example)
	if ok && !r.matchesPattern(name, f.pattern) {
		r.fail(v.At, `%s can't be part of a host name; use letters and digits, with "-", "_" or "." between them`, v)
		return "", false
	}
	return name, ok
}

func (r *reader) partitionName(v value) string {
	name, _ := r.name(v)
	if strings.EqualFold(name, "default") || strings.EqualFold(name, "all") {
		r.fail(v.At, "Slurm reserves the name %s; choose another", v)
		return ""
	}
	return name
}

// checkNodeNames reports the first pool whose node names are too long. A long
// partition name would otherwise be reported once for every pool.
func (r *reader) checkNodeNames(d draft) {
	for i, pool := range d.Pools {
		if last := string(d.NodeName(pool, pool.MaxNodes)); len(last) > maxHostName {
			r.fail(d.poolAt[i], `node name %q has %d characters, and a host name may have %d; shorten the partition's name, or give the pool a short "name"`,
				text.Excerpt(last), len(last), maxHostName)
			return
		}
	}
}
