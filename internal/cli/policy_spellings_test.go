package cli_test

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/internal/text/document"
)

// speller draws other ways to write a policy that mean the same.
type speller struct {
	t *rapid.T
	// anchors names the YAML anchors of the current document, by their value's JSON.
	anchors map[string]string
}

func (s speller) maybe(what string) bool { return rapid.Bool().Draw(s.t, what) }

func (s speller) oneOf(what string, choices ...string) string {
	return rapid.SampledFrom(choices).Draw(s.t, what)
}

func parsed(json string) document.Value {
	roots, problems := document.ParseJSON(json, document.Options{MaxText: document.MaxSize})
	if len(problems) > 0 {
		panic(fmt.Sprint(json, problems))
	}
	return roots[0]
}

func asJSON(v document.Value) string { return string(v.AppendJSON(nil)) }

// synonyms has, for a field as the canonical policies write it, other values with its meaning.
func synonyms() map[string][]string {
	return map[string][]string{
		`instance_type "c5.large"`:          {`"C5.Large"`, `" c5.large "`, `"c5.larg?"`, `"[c]5.large"`},
		`instance_type "m5.large"`:          {`"M5.LARGE"`, `"m5.l*"`},
		`max_nodes 4`:                       {`"4"`, `4.0`, `4e0`},
		`static_nodes 1`:                    {`"1"`, `1.0`},
		`idle_timeout "5m"`:                 {`"300s"`, `"5 Minutes"`, `"4m60s"`},
		`exclusive true`:                    {`"yes"`, `"On"`, `"TRUE"`},
		`purchase "spot-then-on-demand"`:    {`"SPOT_THEN_ON_DEMAND"`, `"SpotThenOnDemand"`},
		`memory_headroom "1G"`:              {`1024`, `"1 GiB"`},
		`label "1.10"`:                      {`1.10`},
		`features ["fast"]`:                 {`"fast"`},
		`subnets ["subnet-0a","subnet-0b"]`: {`"subnet-0a, subnet-0b"`},
		`alternatives ["r5.large"]`:         {`"r5.large"`, `"r5.l*"`},
		`launch_template {"name":"eda"}`:    {`"eda"`},
		`days ["sat","sun"]`:                {`"weekends"`, `"Sat-Sun"`, `"saturday,sunday"`},
		`from "08:00"`:                      {`"8:00"`, `"08:00:00"`},
	}
}

// partition respells a canonical policy, in which all pools have the same settings.
func (s speller) partition(canonical document.Value) document.Value {
	p := parsed(asJSON(canonical))
	at := slices.IndexFunc(p.Members, func(m document.Member) bool { return m.Key == "pools" })
	pools := p.Members[at].Value.Items
	onlyForPools := []string{"instance_type", "name", "alternatives", "schedules"}
	all := s.maybe("all fields on the partition")
	for _, m := range slices.Clone(pools[0].Members) {
		movesUp := all || s.maybe("on the partition")
		if !movesUp || slices.Contains(onlyForPools, m.Key) {
			continue
		}
		p.Members = append(p.Members, m)
		for i := range pools {
			pools[i].Members = slices.DeleteFunc(pools[i].Members, func(own document.Member) bool { return own.Key == m.Key })
		}
	}
	if len(pools) == 2 && s.maybe("one glob") {
		pools[0].Members[0].Value = parsed(`"[cmr]5.large"`)
		p.Members[at].Value.Items = pools[:1]
		p.Members = append(p.Members, document.Member{Key: "exclude", Value: parsed(s.oneOf("exclude", `"r5.*"`, `["r5.large"]`))})
	}
	return s.respell("", p)
}

func (s speller) respell(key string, v document.Value) document.Value {
	if others := synonyms()[key+" "+asJSON(v)]; others != nil {
		return parsed(s.oneOf(key, append([]string{asJSON(v)}, others...)...))
	}
	for i, item := range v.Items {
		v.Items[i] = s.respell(key, item)
	}
	for i, m := range v.Members {
		v.Members[i].Value = s.respell(m.Key, m.Value)
	}
	switch {
	case len(v.Items) == 1 && s.maybe("no list"):
		return v.Items[0]
	case key == "pools" && len(v.Members) == 1 && s.maybe("bare type"):
		return v.Members[0].Value
	case len(v.Members) > 1:
		v.Members = rapid.Permutation(v.Members).Draw(s.t, "order")
	}
	return v
}

// json writes a value with comments, trailing commas and escaped keys.
func (s speller) json(v document.Value, gap string) string {
	var parts []string
	for _, item := range v.Items {
		parts = append(parts, s.json(item, gap))
	}
	for _, m := range v.Members {
		key := s.oneOf("key", m.Key, fmt.Sprintf(`\u%04x%s`, m.Key[0], m.Key[1:]))
		parts = append(parts, `"`+key+`":`+s.json(m.Value, gap))
	}
	if len(parts) == 0 {
		return asJSON(v)
	}
	brackets := asJSON(document.Value{Kind: v.Kind})
	return brackets[:1] + gap + strings.Join(parts, ","+gap) + s.oneOf("end", "", ",", "\n") + brackets[1:]
}

// yaml writes what follows a key's colon or an item's dash.
func (s speller) yaml(v document.Value, indent string, inFlow bool) string {
	if name := s.anchors[asJSON(v)]; name != "" && s.maybe("alias") {
		return " *" + name + " "
	}
	written := s.yamlContent(v, indent, inFlow)
	if !s.maybe("anchor") || s.anchors[asJSON(v)] != "" {
		return written
	}
	name := fmt.Sprint("a", len(s.anchors))
	s.anchors[asJSON(v)] = name
	return " &" + name + written
}

func (s speller) yamlContent(v document.Value, indent string, inFlow bool) string {
	if v.Kind != document.List && v.Kind != document.Object {
		return " " + s.yamlScalar(v, indent, inFlow)
	}
	inFlow = inFlow || s.maybe("flow")
	dash := "-"
	if inFlow {
		dash = ""
	}
	var parts []string
	for _, item := range v.Items {
		parts = append(parts, dash+s.yaml(item, indent+"  ", inFlow))
	}
	members := v.Members
	if len(members) > 1 && s.maybe("merge") {
		merged := document.Value{Kind: document.Object, Members: members[:len(members)/2]}
		parts, members = append(parts, "<<:"+s.yaml(merged, indent+"  ", inFlow)), members[len(members)/2:]
	}
	for _, m := range members {
		key := s.yamlScalar(document.Value{Kind: document.String, Text: m.Key}, indent, true)
		parts = append(parts, key+":"+s.yaml(m.Value, indent+"  ", inFlow))
	}
	if brackets := asJSON(document.Value{Kind: v.Kind}); inFlow {
		return " " + brackets[:1] + strings.Join(parts, ", ") + brackets[1:]
	}
	newLine := s.oneOf("line end", "\n", " # why\n", "\n\n"+indent+"# why\n") + indent
	return newLine + strings.Join(parts, "\n"+indent)
}

func (s speller) yamlScalar(v document.Value, indent string, oneLine bool) string {
	if v.Kind != document.String {
		return v.Text
	}
	choices := []string{asJSON(v), "'" + v.Text + "'"}
	if needsQuotes := strings.ContainsAny(v.Text, "[,:#?") || v.Text != v.Scalar(); !needsQuotes {
		choices = append(choices, v.Text)
	}
	if !oneLine {
		choices = append(choices, "!!str "+asJSON(v), ">-\n"+indent+v.Scalar())
	}
	return s.oneOf("scalar", choices...)
}

// text writes policies as one file, and gives an extension that suits it.
func (s speller) text(partitions []document.Value) (text, ext string) {
	documents := []document.Value{{Kind: document.List, Items: partitions}}
	isJSON := s.maybe("JSON")
	if canSplit := !isJSON || len(partitions) == 1; canSplit && s.maybe("no list of partitions") {
		documents = partitions
	}
	if isJSON {
		text = s.json(documents[0], s.oneOf("gap", "", "\n  ", " // why\n\t", "/* why */")) + s.oneOf("last line", "", "\n", " // end")
		ext = s.oneOf("extension", ".json", ".JSONC", "")
	} else {
		text = s.oneOf("start", "# ours\n", "---\n", "%YAML 1.2\n---\n", "---\n---\n")
		for _, d := range documents {
			s.anchors = map[string]string{}
			text += strings.TrimPrefix(s.yamlContent(d, "", false), " ") + s.oneOf("document's end", "\n---\n", "\n...\n---\n")
		}
		text, ext = strings.TrimSuffix(text, s.oneOf("cut", "", "---\n")), s.oneOf("extension", ".yaml", ".yml", "")
	}
	text = strings.ReplaceAll(text, "\n", s.oneOf("line ends", "\n", "\r\n", "\r"))
	return s.oneOf("mark", "", "\ufeff") + strings.ReplaceAll(text, "  ", s.oneOf("spaces", "  ", "\u00a0 ")), ext
}
