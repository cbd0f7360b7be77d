package compare

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/text"
)

// WriteText prints the sides, the tables, and last the verdict.
func (r Result) WriteText(w io.Writer) error {
	sections := []string{r.A.line("A") + r.B.line("B"), r.groupTable(), r.phaseTable(), r.remarks(), text.Printable(r.Text) + "\n"}
	_, err := io.WriteString(w, strings.Join(slices.DeleteFunc(sections, func(text string) bool { return text == "" }), "\n"))
	return err
}

func (c Counts) line(letter string) string {
	return fmt.Sprintf("%s: %s (%s, %d failed; %d compared, %d of them independent)\n",
		letter, text.Printable(c.Name), text.Count(c.Count, "start"), c.Failed, c.Compared, c.Independent)
}

func (r Result) newTable(headings ...string) *text.Table {
	table := &text.Table{Right: text.Columns(len(headings), 5)}
	table.Add(append(headings, "IN A", "IN B", "MEAN A", "MEAN B", "CHANGE", fmt.Sprintf("%.6g%% INTERVAL", 100*r.Confidence))...)
	return table
}

func (c Change) cells() []string {
	shift, mark := "-", ""
	if c.Shift != nil {
		shift = text.Change(*c.Shift)
	}
	if c.Changed {
		mark = "changed"
	}
	return []string{strconv.Itoa(c.StartsA), strconv.Itoa(c.StartsB), text.Seconds(c.MeanA), text.Seconds(c.MeanB), shift, c.interval(), mark}
}

func (r Result) groupTable() string {
	if len(r.Groups) == 0 {
		return ""
	}
	table := r.newTable(startup.Headings(r.By)...)
	for _, g := range r.Groups {
		table.Add(append(g.Key.Cells(r.By), g.cells()...)...)
	}
	if len(r.Groups) > 1 {
		all := make([]string, len(r.By))
		all[0] = "all"
		table.Add(append(all, r.Total.cells()...)...)
	}
	return table.String()
}

func (r Result) phaseTable() string {
	if len(r.Phases) == 0 {
		return ""
	}
	table := r.newTable("PHASE")
	for _, p := range r.Phases {
		table.Add(append([]string{p.Phase.Title()}, p.cells()...)...)
	}
	return table.String()
}

func (r Result) remarks() (out string) {
	for _, line := range slices.Concat(r.leftOut("A", r.OnlyA), r.leftOut("B", r.OnlyB), r.Notes) {
		out += text.Printable(line) + "\n"
	}
	return out
}

func (r Result) leftOut(letter string, keys []startup.Key) []string {
	if len(keys) == 0 || len(r.By) == 0 {
		return nil
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = strings.Join(key.Cells(r.By), " ")
	}
	return []string{fmt.Sprintf("Only in %s, and so left out: %s", letter, strings.Join(names, ", "))}
}
