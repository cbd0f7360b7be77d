package resize

import (
	"bytes"

	"github.com/tailscale/hujson"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// Counts gives the text in which a pool has so many static and warm nodes, within its max_nodes.
func Counts(cat *catalog.Catalog, text string, pool policy.Pool, static, warm int) (string, error) {
	if pool.StaticNodes == static && pool.WarmNodes == warm {
		return text, nil
	}
	d, err := open(cat, text, pool)
	if err != nil {
		return "", err
	}
	written := len(d.entry.Members)
	if static != pool.StaticNodes {
		d.set("static_nodes", static)
	}
	if warm != pool.WarmNodes {
		d.set("warm_nodes", warm)
	}
	// The default of max_nodes follows static_nodes, and would fall with it.
	if doc, err := read(cat, d.text()); err == nil {
		if now, _ := doc.Partition.Pool(pool.Name); now.MaxNodes != pool.MaxNodes {
			d.set("max_nodes", pool.MaxNodes)
		}
	}
	indentAdded(d.entry, written)
	return d.text(), nil
}

// IdleTimeout gives every pool of a valid JSON policy the same idle timeout. Schedules keep
// their own.
func IdleTimeout(text, timeout string) (string, error) {
	const field = "idle_timeout"
	root, err := hujson.Parse([]byte(text))
	if err != nil {
		return "", err
	}
	partition := root.Value.(*hujson.Object)
	inherited := false
	for _, e := range member(partition, "pools").Value.(*hujson.Array).Elements {
		if own := member(asObject(e), field); own != nil {
			own.Value = hujson.String(timeout)
		} else {
			inherited = true
		}
	}
	if written := len(partition.Members); inherited {
		put(partition, field, hujson.String(timeout))
		indentAdded(partition, written)
	}
	return root.String(), nil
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
