// Package policy reads and checks partition policies, and resolves them into
// the partitions and pools that the rest of nodewake works from.
//
// A file goes from bytes to text, from JSON or YAML to one tree of values that
// know their place, and from that tree to a Partition. Every step reports what
// is wrong and carries on, so that one run shows all the problems.
package policy

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/nodewake/nodewake/internal/text/document"
	"github.com/nodewake/nodewake/shared/catalog"
)

// MaxFileSize is the size in bytes of the largest file that Read takes.
const MaxFileSize = document.MaxSize

// File is one policy or a list of them, as JSON or YAML. Name appears in
// messages. Its extension picks the format; without a known one, Data does.
type File struct {
	Name string
	Data []byte
}

// JSONText is the text that Read parses, with its layout and comments, if Read takes the file
// for JSON. An editor must start from this: Data may differ in its encoding and line ends, and
// so in where its comments end.
func (f File) JSONText() (source string, ok bool) {
	source, err := document.Source(f.Data, document.Options{})
	lastLine := source[strings.LastIndexByte(source, '\n')+1:]
	if strings.Contains(lastLine, "//") {
		source += "\n" // A final comment needs its line end.
	}
	return source, err == nil && isJSON(f.Name, source)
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
	return readAll(reader{lookups: newLookups(cat)}, files...)
}

// readAll reads each file with its own copy of a blank reader.
func readAll(blank reader, files ...File) ([]Document, error) {
	readers := make([]*reader, len(files))
	var drafts []draft
	for i, f := range files {
		readers[i] = new(blank)
		readers[i].file = f.Name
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
		docs[i] = Document{Partition: d.Partition, JSON: d.source.AppendJSON(nil)}
	}
	return docs, nil
}

// The parsed file's types, under short names.
type (
	value  = document.Value
	member = document.Member
	place  = document.Place
)

// lookups are what all the files of one Read consult.
type lookups struct {
	catalog *catalog.Catalog
	format  *format
	// patterns and matches cache compiled patterns and expanded globs.
	patterns map[string]*regexp.Regexp
	matches  map[string][]catalog.InstanceType
}

func newLookups(cat *catalog.Catalog) *lookups {
	return &lookups{catalog: cat, format: newFormat(), patterns: map[string]*regexp.Regexp{}, matches: map[string][]catalog.InstanceType{}}
}

// reader reads one file and collects its problems.
type reader struct {
	*lookups
	file     string
	problems Problems
	// accepted is set for a policy that a cluster has put in force.
	accepted bool
	// stopped is set once the file is over a limit. The rest of the file is not
	// read, and adds no problems.
	stopped bool
	// The counts so far, for the limits.
	globs, pools, alternatives int
}

func (r *reader) readFile(data []byte) []draft {
	var drafts []draft
	for _, root := range r.parse(data) {
		policies := []value{root}
		if root.Kind == document.List {
			policies = root.Items
		}
		for _, v := range policies {
			if d, ok := r.readPartition(v); ok {
				drafts = append(drafts, d)
			}
		}
	}
	if len(drafts) == 0 && len(r.problems) == 0 {
		r.fail(document.Start(), "the file holds no policy; the smallest is %s", examplePolicy)
	}
	return drafts
}

// parse gives the file's top-level values, and records the parser's problems.
func (r *reader) parse(data []byte) []value {
	options := document.Options{
		MaxText:   MaxFileSize,
		MaxTokens: document.MaxValues,
		TooLarge:  "split it, or use globs for its pools",
		AfterJSON: "put several policies in one list, [{...}, {...}], or remove what follows the first",
		UnknownTag: func(tag string) string {
			return fmt.Sprintf("the YAML tag %q means nothing here; write the value itself", tag)
		},
	}
	source, err := document.Source(data, options)
	if err != nil {
		r.fail(document.Start(), "%v", err)
		return nil
	}
	parse := document.ParseYAML
	if isJSON(r.file, source) {
		parse = document.ParseJSON
	}
	roots, problems := parse(source, options)
	for _, p := range problems {
		r.fail(p.At, "%s", p.Message)
	}
	return roots
}

func isJSON(name, source string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".json", ".jsonc", ".hujson":
		return true
	case ".yaml", ".yml":
		return false
	default:
		return strings.IndexAny(strings.TrimSpace(source), "{[/") == 0
	}
}
