// Package policy reads and checks partition policies, and resolves them into
// the partitions and pools that the rest of nodewake works from.
//
// A file goes from bytes to text, from JSON or YAML to one tree of values that
// know their place, and from that tree to a Partition. Every step reports what
// is wrong and carries on, so that one run shows all the problems.
package policy

import (
	"path"
	"regexp"
	"strings"

	"github.com/nodewake/nodewake/shared/catalog"
)

// MaxFileSize is the size in bytes of the largest file that Read takes.
const MaxFileSize = 1 << 20

// File is one policy or a list of them, as JSON or YAML. Name appears in
// messages. Its extension picks the format; without a known one, Data does.
type File struct {
	Name string
	Data []byte
}

// Document is one partition's policy.
type Document struct {
	Partition Partition
	// JSON is the policy as it was written, with its globs unexpanded, but as
	// plain compact JSON. With the same catalogue it reads back to Partition.
	JSON []byte
}

// Read checks the files, each alone and all together, and returns their
// policies in order. Any error is a Problems.
func Read(cat *catalog.Catalog, files ...File) ([]Document, error) {
	readers := make([]*reader, len(files))
	shared := &lookups{catalog: cat, format: newFormat(), patterns: map[string]*regexp.Regexp{}, matches: map[string][]catalog.InstanceType{}}
	var drafts []draft
	for i, f := range files {
		readers[i] = &reader{lookups: shared, file: f.Name}
		drafts = append(drafts, readers[i].readFile(f.Data)...)
	}
	reportClashes(drafts)
	reportSharedImages(drafts)
	reportSharedReservations(drafts)

	var problems Problems
	for _, r := range readers {
		problems = append(problems, r.sortedProblems()...)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	docs := make([]Document, len(drafts))
	for i, d := range drafts {
		docs[i] = Document{Partition: d.Partition, JSON: d.source.appendJSON(nil)}
	}
	return docs, nil
}

// lookups are what all the files of one Read consult.
type lookups struct {
	catalog *catalog.Catalog
	format  *format
	// patterns and matches remember compiled patterns and expanded globs.
	patterns map[string]*regexp.Regexp
	matches  map[string][]catalog.InstanceType
}

// reader reads one file and collects its problems.
type reader struct {
	*lookups
	file     string
	problems Problems
	// stopped is set once the file has passed a limit. What is left of it is
	// neither read nor complained about.
	stopped bool
	// The sizes so far, with aliases and globs expanded.
	values, textBytes, globs, pools, alternatives int
}

func (r *reader) readFile(data []byte) []draft {
	text, ok := r.decode(data)
	if !ok {
		return nil
	}
	if strings.HasPrefix(strings.TrimSpace(text), "```") {
		r.stop(fileStart(), "the policy is inside a Markdown code fence; remove the lines that start with ```")
		return nil
	}
	parse := r.parseYAML
	if isJSON(r.file, text) {
		parse = r.parseJSON
	}
	var drafts []draft
	for _, root := range parse(text) {
		policies := []value{root}
		if root.kind == kindList {
			policies = root.items
		}
		for _, v := range policies {
			if d, ok := r.readPartition(v); ok {
				drafts = append(drafts, d)
			}
		}
	}
	if len(drafts) == 0 && len(r.problems) == 0 {
		r.fail(fileStart(), "the file holds no policy; the smallest is %s", examplePolicy)
	}
	return drafts
}

func isJSON(name, text string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".json", ".jsonc", ".hujson":
		return true
	case ".yaml", ".yml":
		return false
	default:
		return strings.IndexAny(strings.TrimSpace(text), "{[/") == 0
	}
}
