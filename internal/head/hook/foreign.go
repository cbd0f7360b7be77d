package hook

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// ownership says whether a node is nodewake's.
type ownership func(lifecycle.NodeName) bool

// readOwnership needs neither the agent nor its folder. If the include file is
// gone or empty, a node is the site's only if the rest of slurm.conf defines it.
func readOwnership(includeFile, slurmConf string) (ownership, error) {
	include, err := conffile.Read(includeFile)
	if ours := include.Nodes(); err == nil && len(ours) > 0 {
		return func(name lifecycle.NodeName) bool { return ours[name] != nil }, nil
	}
	site, err := conffile.ReadWithout(cmp.Or(slurmConf, filepath.Join(filepath.Dir(includeFile), "slurm.conf")), includeFile)
	if err != nil {
		return nil, fmt.Errorf("%s lists no nodes, and slurm.conf can't say which are the site's: %w", includeFile, err)
	}
	theirs := site.Nodes()
	return func(name lifecycle.NodeName) bool { return theirs[name] == nil }, nil
}

// split divides a hostlist. A list of only the site's nodes stays as Slurm wrote it.
func (isOurs ownership) split(list string) (ours, theirs string, err error) {
	names, err := hostlist.Expand(list)
	var our, their []lifecycle.NodeName
	for _, name := range names {
		if isOurs(name) {
			our = append(our, name)
		} else {
			their = append(their, name)
		}
	}
	if err == nil && len(our) == 0 {
		return "", list, nil
	}
	return compress(our), compress(their), err
}

// compress folds runs of names, so that thousands still fit in one argument.
func compress(names []lifecycle.NodeName) string {
	var terms []string
	for len(names) > 0 {
		first := string(names[0])
		prefix := strings.TrimRight(first, "0123456789")
		digits := first[len(prefix):]
		number, err := strconv.ParseInt(digits, 10, 31)
		run := 1
		for err == nil && run < len(names) && string(names[run]) == fmt.Sprintf("%s%0*d", prefix, len(digits), int(number)+run) {
			run++
		}
		if run > 1 {
			first = fmt.Sprintf("%s[%s-%s]", prefix, digits, names[run-1][len(prefix):])
		}
		terms, names = append(terms, first), names[run:]
	}
	return strings.Join(terms, ",")
}
