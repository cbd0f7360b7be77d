package tune

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/tailscale/hujson"

	"github.com/nodewake/nodewake/internal/admin/resize"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// source is the policies as text. Each trial edits it and reads it back, so
// what is written in the end is just what was replayed.
type source struct {
	catalog  *catalog.Catalog
	policies []policy.Partition
	// json is the one file itself if it is JSON, and otherwise all files turned into one.
	json []byte
	// comments are those of a YAML file.
	comments yaml.CommentMap
}

func newSource(cat *catalog.Catalog, files []policy.File) (source, error) {
	docs, err := policy.Read(cat, files...)
	if err != nil {
		return source{}, err
	}
	s := source{catalog: cat}
	var all []json.RawMessage
	for _, doc := range docs {
		s.policies, all = append(s.policies, doc.Partition), append(all, doc.JSON)
	}
	isList := len(all) > 1
	if len(files) == 1 {
		written, isJSON := files[0].JSONText()
		if isJSON {
			s.json = []byte(written)
			return s, nil
		}
		var listsPolicies bool
		s.comments, listsPolicies = yamlLayout(files[0].Data)
		isList = isList || listsPolicies
	}
	if isList {
		s.json, err = json.MarshalIndent(all, "", "  ")
	} else {
		s.json, err = json.MarshalIndent(all[0], "", "  ")
	}
	s.json = append(s.json, '\n')
	return s, err
}

// with gives the text that has a trial's changes.
func (s source) with(changes []Change) ([]byte, error) {
	root, err := hujson.Parse(s.json)
	if err != nil {
		return nil, err
	}
	values := []*hujson.Value{&root}
	if list, ok := root.Value.(*hujson.Array); ok {
		values = nil
		for i := range list.Elements {
			values = append(values, &list.Elements[i])
		}
	}
	for i, value := range values {
		edited, err := s.edit(hujson.Value{Value: value.Value}.String(), s.policies[i], changes)
		if err != nil {
			return nil, err
		}
		parsed, err := hujson.Parse([]byte(edited))
		if err != nil {
			return nil, err
		}
		value.Value = parsed.Value
	}
	return root.Pack(), nil
}

func (s source) edit(edited string, p policy.Partition, changes []Change) (_ string, err error) {
	for _, pool := range p.Pools {
		counts := map[field]int{staticNodes: pool.StaticNodes, spareNodes: pool.SpareNodes, warmNodes: pool.WarmNodes}
		for _, c := range changes {
			if c.Partition == p.Name && c.Pool == pool.Name {
				counts[c.Field] = c.count
			}
		}
		edited, err = resize.Counts(s.catalog, edited, pool, counts[staticNodes], counts[spareNodes], counts[warmNodes])
		if err != nil {
			return "", err
		}
	}
	for _, c := range changes {
		if c.Partition == p.Name && c.Field == idleTimeout {
			return resize.IdleTimeout(edited, c.Value)
		}
	}
	return edited, nil
}

func (s source) read(name string, edited []byte) (policies []policy.Partition, _ error) {
	docs, err := policy.Read(s.catalog, policy.File{Name: name, Data: edited})
	for _, doc := range docs {
		policies = append(policies, doc.Partition)
	}
	return policies, err
}

// Policy gives the chosen trial's policy, as YAML if the file's name asks for that.
func (r Report) Policy(name string) ([]byte, error) {
	edited := r.Chosen.text
	if ext := strings.ToLower(filepath.Ext(name)); ext == ".yaml" || ext == ".yml" {
		var err error
		edited, err = r.source.asYAML(edited)
		if err != nil {
			return nil, err
		}
	}
	_, err := r.source.read(name, edited)
	return edited, err
}
