package resize

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// editor changes one pool in a policy's text.
type editor struct {
	root             hujson.Value
	partition, entry *hujson.Object
	// index is the pool's place in pools. entry is written there only once a field is set in it.
	pools *hujson.Array
	index int
}

// open keeps the layout and comments of a policy in JSON. YAML becomes JSON.
func open(cat *catalog.Catalog, text string, pool policy.Pool) (*editor, error) {
	doc, err := read(cat, text)
	if err != nil {
		return nil, fmt.Errorf("the stored policy isn't valid any more, so push a corrected one: %w", err)
	}
	d := &editor{}
	source, isJSON := policy.Item(text).JSONText()
	if !isJSON {
		source = string(doc.JSON)
	}
	d.root, err = hujson.Parse([]byte(source))
	if err != nil {
		return nil, err
	}
	top := d.root.Value
	if list, ok := top.(*hujson.Array); ok {
		top = list.Elements[0].Value
	}
	d.partition = top.(*hujson.Object) // policy.Read has checked that.
	d.pools = poolList(d.partition)
	if !d.findEntry(pool) && !d.copyGlob(cat, pool) {
		return nil, fmt.Errorf("no entry of the stored policy makes pool %s any more; push the policy instead", pool.Name)
	}
	return d, nil
}

func (d *editor) findEntry(pool policy.Pool) bool {
	d.index = slices.IndexFunc(d.pools.Elements, func(e hujson.Value) bool {
		entry := asObject(e)
		instanceType := textOf(entry, "instance_type")
		return !catalog.IsGlob(instanceType) && cmp.Or(textOf(entry, "name"), strings.ReplaceAll(strings.ToLower(instanceType), ".", "-")) == pool.Name
	})
	if d.index >= 0 {
		d.entry = asObject(d.pools.Elements[d.index])
	}
	return d.index >= 0
}

// copyGlob makes the explicit entry that overrides a glob's match, with the glob's settings.
func (d *editor) copyGlob(cat *catalog.Catalog, pool policy.Pool) bool {
	for _, e := range d.pools.Elements {
		entry := asObject(e.Clone())
		glob := textOf(entry, "instance_type")
		matches, _ := cat.Match(glob) // policy.Read has checked the glob.
		if catalog.IsGlob(glob) && slices.ContainsFunc(matches, func(t catalog.InstanceType) bool { return t.Name == pool.Type.Name }) {
			put(entry, "instance_type", hujson.String(pool.Type.Name))
			d.entry, d.index = entry, len(d.pools.Elements)
			return true
		}
	}
	return false
}

// set changes a field where it is written, or else adds it to the pool's entry.
func (d *editor) set(name string, n int) {
	value := hujson.Int(int64(n))
	// Any other entry inherits the partition's fields too, even a glob that has no pool left.
	isOnlyEntry := len(d.pools.Elements) == 1 && d.index == 0
	if isOnlyEntry && member(d.entry, name) == nil && member(d.partition, name) != nil {
		put(d.partition, name, value)
		return
	}
	put(d.entry, name, value)
	if d.index == len(d.pools.Elements) {
		d.pools.Elements = append(d.pools.Elements, hujson.Value{})
	}
	d.pools.Elements[d.index].Value = d.entry
}

// ensureMaxNodes writes max_nodes unless the pool has that many anyway. Only policy.Read knows
// whether max_nodes is a default, which follows static_nodes.
func (d *editor) ensureMaxNodes(cat *catalog.Catalog, pool string, n int) {
	doc, err := read(cat, d.text())
	if edited, _ := doc.Partition.Pool(pool); err != nil || edited.MaxNodes != n {
		d.set("max_nodes", n)
	}
}

func (d *editor) text() string { return d.root.String() }

// poolList gives a partition's pools. One that stands in place of the list is put into a list.
func poolList(partition *hujson.Object) *hujson.Array {
	pools := member(partition, "pools")
	list, ok := pools.Value.(*hujson.Array)
	if !ok {
		list = &hujson.Array{Elements: []hujson.Value{{Value: pools.Value}}}
		pools.Value = list
	}
	return list
}

// asObject gives a bare type or glob as the object that it is short for.
func asObject(entry hujson.Value) *hujson.Object {
	object, ok := entry.Value.(*hujson.Object)
	if !ok {
		object = &hujson.Object{}
		put(object, "instance_type", entry.Value)
	}
	return object
}

func member(object *hujson.Object, name string) *hujson.Value {
	for i, m := range object.Members {
		if key, ok := m.Name.Value.(hujson.Literal); ok && key.String() == name {
			return &object.Members[i].Value
		}
	}
	return nil
}

func textOf(object *hujson.Object, name string) string {
	if value := member(object, name); value != nil {
		if literal, ok := value.Value.(hujson.Literal); ok {
			return strings.TrimSpace(literal.String())
		}
	}
	return ""
}

func put(object *hujson.Object, name string, value hujson.ValueTrimmed) {
	if old := member(object, name); old != nil {
		old.Value = value
		return
	}
	object.Members = append(object.Members, hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: hujson.Value{Value: value}})
}

// indentAdded indents the members from index written on like the member before them. A comment
// at the end of that member's line stays on it.
func indentAdded(object *hujson.Object, written int) {
	lead := hujson.Extra(" ")
	before := object.Members[written-1].Name.BeforeExtra
	if i := bytes.LastIndexByte(before, '\n'); i >= 0 && len(bytes.TrimSpace(before[i:])) == 0 {
		lead = before[i:]
	}
	for i := written; i < len(object.Members); i++ {
		m := &object.Members[i]
		m.Name.BeforeExtra, m.Value.BeforeExtra = lead, hujson.Extra(" ")
		end := bytes.IndexByte(object.AfterExtra, '\n')
		endsInLineComment := end > 0 && !bytes.Contains(object.AfterExtra[:end], []byte("/*"))
		if endsInLineComment && lead[0] == '\n' {
			m.Name.BeforeExtra, object.AfterExtra = append(bytes.Clone(object.AfterExtra[:end]), lead...), object.AfterExtra[end:]
		}
	}
}
