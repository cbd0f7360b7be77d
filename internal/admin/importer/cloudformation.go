package importer

import (
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/internal/text/document"
)

const configProperty = "ClusterConfiguration"

// field follows keys downwards. Where they lead nowhere it gives a value of the kind Broken.
func field(v document.Value, keys ...string) document.Value {
	for _, key := range keys {
		v, _ = v.Field(key)
	}
	return v
}

func isCloudFormation(file document.Value) bool {
	hasType := func(resource document.Member) bool { return strings.Contains(field(resource.Value, "Type").Text, "::") }
	return slices.ContainsFunc(field(file, "Resources").Members, hasType)
}

// isCluster goes by the property, because the author of a template chooses a custom type's name.
func isCluster(resource document.Value) bool {
	kind := field(resource, "Type").Scalar()
	isCustom := strings.HasPrefix(kind, "Custom::") || kind == "AWS::CloudFormation::CustomResource"
	return isCustom && field(resource, "Properties", configProperty).Kind != document.Broken
}

// clusterInTemplate gives the config of one of a template's clusters, or nil after reporting why not.
func (im *importer) clusterInTemplate(file document.Value, wanted string) *value {
	resources := field(file, "Resources")
	cluster, ok := im.chooseCluster(resources, wanted)
	if !ok {
		return nil
	}
	others := &value{inFile: true, path: "Resources", line: file.Members[indexOf(file, "Resources")].KeyAt.Line}
	for _, m := range resources.Members {
		if m.Key != cluster.Key {
			others.children = append(others.children, &value{key: m.Key})
		}
	}
	if len(others.children) > 0 {
		im.skip(others, "of the template's resources, only "+printable(cluster.Key)+" is read")
	}
	properties := field(cluster.Value, "Properties")
	config := properties.Members[indexOf(properties, configProperty)]
	root := &value{line: config.KeyAt.Line, path: configProperty}
	return im.clusterConfig(&template{file: file}, config.Value, root)
}

func indexOf(object document.Value, key string) int {
	return slices.IndexFunc(object.Members, func(m document.Member) bool { return m.Key == key })
}

// chooseCluster never merges clusters, since each has its own head node and so needs its own stack.
func (im *importer) chooseCluster(resources document.Value, wanted string) (cluster document.Member, ok bool) {
	clusters := slices.DeleteFunc(slices.Clone(resources.Members), func(m document.Member) bool { return !isCluster(m.Value) })
	var names []string
	for _, c := range clusters {
		isTheOnlyOne := wanted == "" && len(clusters) == 1
		if c.Key == wanted || isTheOnlyOne {
			return c, true
		}
		names = append(names, printable(c.Key))
	}
	at := &value{line: resources.At.Line, path: "Resources"}
	switch {
	case len(clusters) == 0:
		im.fail(at, "this CloudFormation template has no custom resource with a %s; give the template that has, or the config itself", configProperty)
	case wanted == "":
		im.fail(at, "the template has %d clusters, %s; choose one, as in --resource %s", len(names), text.List(names, 8), names[0])
	default:
		im.fail(at, "the template has no cluster %q; %s", text.Excerpt(wanted), text.Suggest(wanted, names))
	}
	return cluster, false
}

// clusterConfig reads a ClusterConfiguration, which is a mapping or the text of one.
func (im *importer) clusterConfig(t *template, written document.Value, root *value) *value {
	config, err := t.evaluate(written, 0)
	root.defaults = t.defaultsUsed.items
	isOneWord := config.Kind == document.String && !strings.ContainsAny(config.Scalar(), " \n\"")
	switch {
	case t.exhausted():
	case err != nil || isOneWord:
		im.fail(root, "the template only refers to the config; import the config itself, from the URL that `pcluster describe-cluster` gives")
		return nil
	case config.Kind == document.String:
		block := config
		lineInFile := func(line int) int {
			if block.Verbatim {
				return block.At.Line + line
			}
			return root.line
		}
		var ok bool
		config, ok = im.parse("", block.Text, lineInFile)
		if !ok {
			return nil
		}
	}
	return im.build(t, config, root)
}
