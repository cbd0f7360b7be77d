package importer

import (
	"fmt"
	"path"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/internal/text/document"
)

// parse gives the config's tree, or nil after reporting why there is none.
func (im *importer) parse(data []byte) *value {
	options := document.Options{
		// Queues often share long settings through aliases.
		MaxText:     4 * document.MaxSize,
		MaxTokens:   3 * document.MaxValues,
		RefuseSlips: true,
		TooLarge:    "check that it is the right file, or import fewer queues at a time",
		AfterJSON:   "keep one config to a file",
		UnknownTag: func(tag string) string {
			return fmt.Sprintf("this is an unfilled template: %s is for another tool to resolve; import the config that it produces", text.Word(tag))
		},
	}
	source, err := document.Source(data, options)
	if err != nil {
		im.fail(&value{}, "%v", err)
		return nil
	}
	source = withoutTitle(source)
	parse := document.ParseYAML
	if isJSON(im.file, source) {
		parse = document.ParseJSON
	}
	roots, problems := parse(source, options)
	root := &value{}
	switch {
	case len(problems) > 0:
		im.explain(source, problems)
	case len(roots) > 1:
		im.fail(&value{line: roots[1].At.Line}, "a second YAML document starts here, and either could be the config; keep one to a file")
	case len(roots) == 1:
		root = newValue(roots[0], "", 0)
		im.refuseTemplate(placeholdersInTree(root))
	}
	if len(im.problems) > 0 {
		return nil
	}
	return root
}

// explain records the parser's problems or, if it can tell, their real cause: the file is a
// ParallelCluster 2 config or an unfilled template.
func (im *importer) explain(source string, problems []document.Problem) {
	if strings.Contains(source, "[global]") || strings.Contains(source, "[cluster ") {
		im.fail(&value{}, "this is a ParallelCluster 2 config; convert it with pcluster3-config-converter first")
		return
	}
	if im.refuseTemplate(placeholdersInText(source)) {
		return
	}
	for _, p := range problems {
		im.failAt(p.At, p.Message)
	}
}

// withoutTitle blanks a first line of prose, which no YAML or JSON object begins with.
func withoutTitle(source string) string {
	body := strings.TrimLeft(source, " \t\n")
	title, rest, more := strings.Cut(body, "\n")
	if !more || strings.ContainsAny(title, ":{[") || strings.IndexAny(title, "#/-%`") == 0 || !strings.Contains(rest, ":") {
		return source
	}
	return source[:len(source)-len(body)] + "\n" + rest
}

func isJSON(name, source string) bool {
	ext := strings.ToLower(path.Ext(name))
	return ext != ".yaml" && ext != ".yml" && strings.IndexAny(strings.TrimSpace(source), "{/") == 0
}
