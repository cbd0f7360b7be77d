// Package importer turns another autoscaler's config into policies.
//
// No setting is dropped silently. Each value of the config is marked once it is
// carried over, and every unmarked one becomes a note. The importer has no rules
// of its own for what is valid: it tries each setting with policy.Read.
package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/nodewake/nodewake/internal/text/document"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// Format is the tool that a config was written for.
type Format string

// The formats that Import detects.
const (
	ParallelCluster Format = "parallelcluster"
	EDA             Format = "aws-eda-slurm-cluster"
	Plugin          Format = "aws-plugin-for-slurm"
)

// Result is a config as policies, with notes on whatever the policies don't reproduce.
type Result struct {
	Format Format `json:"format"`
	// Policies pass policy.Read as one file.
	Policies []Partition `json:"policies"`
	Notes    []Note      `json:"notes"`
}

// dialect is how to detect and read one format.
type dialect struct {
	format Format
	// marker is the top-level key that only this format has.
	marker  string
	read    func(im *importer, root *value) []Partition
	reasons reasons
}

func dialects() []dialect {
	return []dialect{
		{ParallelCluster, "Scheduling", (*importer).parallelCluster, parallelClusterReasons()},
		{EDA, "slurm", (*importer).eda, edaReasons()},
		{Plugin, "Partitions", (*importer).plugin, pluginReasons()},
	}
}

// importer is the state of one import.
type importer struct {
	catalog      *catalog.Catalog
	file         string
	problems     policy.Problems
	pending      []*pendingNote
	pendingByKey map[noteKey]*pendingNote
	// effort counts the settings tried so far.
	effort int
}

// Import detects the file's format and converts it. resource chooses among the clusters of a
// CloudFormation template, and may be empty. Any error is a policy.Problems.
func Import(cat *catalog.Catalog, file policy.File, resource string) (Result, error) {
	im := &importer{catalog: cat, file: file.Name, pendingByKey: map[noteKey]*pendingNote{}}
	if root := im.config(file.Data, resource); root != nil {
		if result := im.convert(root); len(im.problems) == 0 {
			return result, nil
		}
	}
	slices.SortStableFunc(im.problems, func(a, b policy.Problem) int { return a.Line - b.Line })
	return Result{}, im.problems
}

func (im *importer) convert(root *value) Result {
	d, ok := im.detect(root)
	if !ok {
		return Result{}
	}
	partitions := d.read(im, root)
	if im.effort > maxEffort {
		// Any other problems come from the checks that were cut short.
		im.problems = nil
		im.fail(&value{}, "the file has too many pools and settings to check; import fewer queues at a time")
	}
	im.reportUnfilled(root)
	if len(im.problems) > 0 {
		return Result{}
	}
	if len(partitions) == 0 {
		im.refuseEmpty()
		return Result{}
	}
	im.keepLastDefault(partitions)
	for i := range partitions {
		partitions[i].moveSharedSettingsUp()
	}
	for _, problem := range im.check(partitions...) {
		im.fail(&value{}, "the policies wouldn't be valid, so change this in the config: %s", problem)
	}
	im.noteDefaults(root)
	im.noteRest(root, d.reasons, unknownKey)
	return Result{Format: d.format, Policies: partitions, Notes: im.notes()}
}

func (im *importer) detect(root *value) (dialect, bool) {
	has := func(key string) bool { return root.at(key).inFile }
	listsPolicies := root.isList() && slices.ContainsFunc(root.children, func(c *value) bool { return c.at("pools").given() })
	found := slices.DeleteFunc(dialects(), func(d dialect) bool { return !has(d.marker) })
	switch {
	case len(found) == 1:
		return found[0], true
	case len(found) > 1:
		im.fail(root.at(found[1].marker), "the file is ambiguous: %q is a key of %s, and %q of %s; keep one tool's config to a file",
			found[0].marker, found[0].format, found[1].marker, found[1].format)
	case !root.given():
		im.fail(root, "the file is empty; give the config of ParallelCluster 3, aws-eda-slurm-cluster or aws-plugin-for-slurm")
	case has("SlurmConf"):
		im.fail(root, "this is aws-plugin-for-slurm's config.json, which holds no partitions; give its partitions.json")
	case has("pools") || listsPolicies:
		im.fail(root, "this is a nodewake policy already; check it with `nodewake policy validate`")
	default:
		im.fail(root, `unknown format: the top level has no "Scheduling" (ParallelCluster 3), "slurm" (aws-eda-slurm-cluster) or "Partitions" (aws-plugin-for-slurm); give the config of one of those`)
	}
	return dialect{}, false
}

// refuseEmpty fails an import that gave no partition. The notes become problems, because they
// say why each queue was left out.
func (im *importer) refuseEmpty() {
	im.fail(&value{}, "no queue can be imported; fix one of the following")
	for _, r := range im.pending {
		im.fail(r.at, "%s", r.finish().explanation())
	}
}

// fail records a problem that ends the import, once. Whatever is wrong with a placeholder, the
// cause is that it wasn't filled in.
func (im *importer) fail(at *value, format string, args ...any) {
	if at.placeholder != "" {
		format, args = "%s; the policy depends on this key, so write the real value here", []any{at.whyUnfilled()}
	}
	im.failAt(document.Place{Line: at.line, Column: min(at.line, 1), Path: at.path}, fmt.Sprintf(format, args...))
}

func (im *importer) failAt(at document.Place, message string) {
	const most = 50
	p := policy.Problem{File: im.file, Line: at.Line, Column: at.Column, Path: at.Path, Message: message}
	if len(im.problems) < most && !slices.Contains(im.problems, p) {
		im.problems = append(im.problems, p)
	}
}

// trialPlace is a place in the JSON that check reads, which the user never sees.
var trialPlace = regexp.MustCompile(` \(trial\.json:\d+\)`)

// check returns the problems that policy.Read finds in some partitions.
func (im *importer) check(partitions ...Partition) (errs []error) {
	data, err := json.MarshalIndent(partitions, "", "  ")
	if err != nil {
		return []error{err}
	}
	_, err = policy.Read(im.catalog, policy.File{Name: "trial.json", Data: append(data, '\n')})
	problems, _ := errors.AsType[policy.Problems](err) // Read gives no other error.
	for _, p := range problems {
		if p.Unsupported != nil {
			errs = append(errs, p.Unsupported)
		} else {
			errs = append(errs, errors.New(trialPlace.ReplaceAllString(p.Message, "")))
		}
	}
	return errs
}
