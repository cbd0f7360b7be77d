package importer

import (
	"path"
	"strings"

	"github.com/nodewake/nodewake/internal/text/document"
)

func parseOptions() document.Options {
	return document.Options{
		// Queues often share long settings through aliases.
		MaxText:     4 * document.MaxSize,
		MaxTokens:   3 * document.MaxValues,
		RefuseSlips: true,
		TooLarge:    "check that it is the right file, or import fewer queues at a time",
		AfterJSON:   "keep one config to a file",
	}
}

// config gives the config's tree, or nil after reporting why there is none.
func (im *importer) config(data []byte, resource string) *value {
	source, err := document.Source(data, parseOptions())
	if err != nil {
		im.fail(&value{}, "%v", err)
		return nil
	}
	file, ok := im.parse(im.file, withoutTitle(source), func(line int) int { return line })
	switch {
	case !ok:
		return nil
	case isCloudFormation(file):
		return im.clusterInTemplate(file, resource)
	case resource != "":
		im.fail(&value{}, "this is no CloudFormation template, so it has no resources to choose from; leave out --resource")
		return nil
	}
	return im.build(&template{}, file, &value{})
}

// parse reads the file, or a config that the file has as text. lineInFile places that text's lines.
func (im *importer) parse(name, source string, lineInFile func(int) int) (root document.Value, ok bool) {
	parse, shield := document.ParseYAML, maskPlaceholders
	if isJSON(name, source) {
		parse, shield = document.ParseJSON, quotePlaceholders
	}
	roots, problems := parse(shield(source), parseOptions())
	switch {
	case len(problems) > 0:
		for _, p := range explain(source, problems) {
			p.At.Line = lineInFile(p.At.Line)
			im.failAt(p.At, unmask(p.Message))
		}
	case len(roots) > 1:
		im.fail(&value{line: lineInFile(roots[1].At.Line)}, "a second YAML document starts here, and either could be the config; keep one to a file")
	case len(roots) == 1:
		return restored(roots[0], lineInFile), true
	default:
		return document.Value{Kind: document.Null}, true
	}
	return root, false
}

// restored takes the masks off a parsed value, and gives it the file's lines.
func restored(v document.Value, lineInFile func(int) int) document.Value {
	v.Text, v.At.Line = unmask(v.Text), lineInFile(v.At.Line)
	for i, item := range v.Items {
		v.Items[i] = restored(item, lineInFile)
	}
	for i, m := range v.Members {
		m.KeyAt.Line = lineInFile(m.KeyAt.Line)
		v.Members[i] = document.Member{Key: unmask(m.Key), KeyAt: m.KeyAt, Value: restored(m.Value, lineInFile)}
	}
	return v
}

// explain gives the parser's problems or, if it can tell, their real cause: the text is a
// ParallelCluster 2 config, or a template that stands in for whole lines.
func explain(source string, problems []document.Problem) []document.Problem {
	if strings.Contains(source, "[global]") || strings.Contains(source, "[cluster ") {
		return []document.Problem{{Message: "this is a ParallelCluster 2 config; convert it with pcluster3-config-converter first"}}
	}
	if unfilled := linePlaceholders(source); len(unfilled) > 0 {
		return unfilled
	}
	return problems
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
	source = strings.TrimSpace(source)
	startsAsJinja := strings.HasPrefix(source, "{%") || strings.HasPrefix(source, "{{")
	return ext != ".yaml" && ext != ".yml" && strings.IndexAny(source, "{/") == 0 && !startsAsJinja
}
