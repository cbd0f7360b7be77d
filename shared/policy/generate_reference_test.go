package policy

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text/document"
)

// GenerateReference gives docs/policy-fields.md.
func GenerateReference() []byte {
	var page bytes.Buffer
	f := newFormat()
	page.WriteString("<!-- Generated from the tables in shared/policy by `go test ./shared/policy -update`. -->\n" +
		"# Policy fields\n\n" +
		"[Policies](policies.md) has the file format and what each instance type must be able to do. [every-field.yaml](../examples/every-field.yaml) uses them all.\n")
	writeFields(&page, "Partition", "", partitionFields())
	writeFields(&page, "Pool", "An entry of `pools` that is only a type or a glob is a pool with just that `instance_type`.", poolFields())
	writeFields(&page, "Pool, or a partition that has just one", "", solePoolFields())
	writeFields(&page, "Partition or pool", "A pool's value replaces its partition's, except that `features` and `tags` merge.",
		slices.Concat(inheritedFields(), purchaseFields(), launchFields()))
	writeFields(&page, "An entry of `schedules`", "Each needs at least one of the last three.", f.schedule)
	writeFields(&page, "`disk`", "The limits are those of a gp3 volume.", f.disk)
	writeFields(&page, "`launch_template`", "An id or a name alone means that template's default version.", f.launchTemplate)
	writeFields(&page, "`startup_slo`", "", f.slo)
	writeSlurmKeys(&page, f.slurm)
	return page.Bytes()
}

func writeFields[T any](page *bytes.Buffer, heading, intro string, fields table[T]) {
	fmt.Fprintf(page, "\n## %s\n\n", heading)
	if intro != "" {
		fmt.Fprintf(page, "%s\n\n", intro)
	}
	page.WriteString("| Field | Value | Default | Meaning |\n|---|---|---|---|\n")
	for _, f := range fields {
		fmt.Fprintf(page, "| `%s` | %s | %s | %s |\n", f.name, describeForm(f.form), f.byDefault, f.meaning)
	}
}

func writeSlurmKeys(page *bytes.Buffer, keys []slurmKey) {
	page.WriteString("\n## `slurm`\n\nKeys may be in any case, and mean what they do in slurm.conf. " +
		"See [Extra Slurm settings](policies.md#add-slurm-settings) before naming a QOS or using `TRESBillingWeights`.\n\n| Key | Value |\n|---|---|\n")
	for _, key := range keys {
		fmt.Fprintf(page, "| `%s` | %s |\n", key.name, describeForm(key.form))
	}
	page.WriteString("\n| Refused key | Why, and what to use |\n|---|---|\n")
	owned := ownedSlurmKeys()
	for _, name := range slices.Sorted(maps.Keys(owned)) {
		fmt.Fprintf(page, "| `%s` | %s |\n", name, owned[name])
	}
}

func describeForm(f form) string {
	text := strings.ReplaceAll(f.noun, "$", `\$`)
	switch f.schemaKind {
	case asChoice:
		return "`" + strings.Join(f.choices, "`, `") + "`"
	case asBoolean:
		return text
	case asWhole:
		if text += fmt.Sprintf(", %d to %d", f.least, f.most); len(f.choices) > 0 {
			text += ", or " + f.choices[0]
		}
		return text
	default:
	}
	example := strings.ReplaceAll(f.example, " or ", "` or `")
	switch {
	case f.mostItems == 0:
		return fmt.Sprintf("%s: `%s`", text, example)
	case f.mostItems < document.MaxValues:
		return fmt.Sprintf("a list of up to %d, each %s: `[%s]`", f.mostItems, text, example)
	default:
		return fmt.Sprintf("a list, each %s: `[%s]`", text, example)
	}
}

// FieldsByObject names every field, under the field that holds its object.
// A partition's are under "".
func FieldsByObject() map[string][]string {
	f := newFormat()
	return map[string][]string{
		"": f.partition.names(), "pools": f.pool.names(), "schedules": f.schedule.names(),
		"disk": f.disk.names(), "launch_template": f.launchTemplate.names(), "startup_slo": f.slo.names(),
	}
}

// SlurmKeys names every key that "slurm" takes.
func SlurmKeys() (names []string) {
	for _, key := range slurmKeys() {
		names = append(names, key.name)
	}
	return names
}
