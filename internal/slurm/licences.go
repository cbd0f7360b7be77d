package slurm

import (
	"context"
	"slices"
	"strings"
)

// markUnlicensed finds the jobs that also lack a licence. Slurm looks for nodes
// first, so such a job's reason says nothing of it while its nodes are closed.
func (c Client) markUnlicensed(ctx context.Context, jobs []RankedJob) error {
	if !slices.ContainsFunc(jobs, func(j RankedJob) bool { return j.WaitsFor == WaitsForNodes && j.licences != "" }) {
		return nil
	}
	free, err := c.freeLicences(ctx)
	for i := range jobs {
		if jobs[i].WaitsFor == WaitsForNodes && !hasLicences(jobs[i].licences, free) {
			jobs[i].WaitsFor = WaitsForLimit
		}
	}
	return err
}

func (c Client) freeLicences(ctx context.Context) (map[string]int, error) {
	out, err := c.run(ctx, "scontrol", "--oneliner", "show", "licenses")
	return parseFreeLicences(out), err
}

func parseFreeLicences(out string) map[string]int {
	free, name := map[string]int{}, ""
	for word := range strings.FieldsSeq(out) {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "LicenseName":
			name = value
		case "Free":
			free[name] = number(value)
		}
	}
	return free
}

// hasLicences reads a list such as "a:2,b", or from 25.05 "a:2|b". A name that isn't known counts as free.
func hasLicences(wanted string, free map[string]int) bool {
	for choice := range strings.SplitSeq(wanted, "|") {
		counts, _ := parseLicences(choice)
		lacks := false
		for name, count := range counts {
			have, known := free[name]
			lacks = lacks || (known && have < count)
		}
		if !lacks {
			return true
		}
	}
	return false
}

// parseLicences reads a list such as "a:2,b". It doesn't understand a choice between licences.
func parseLicences(list string) (counts map[string]int, understood bool) {
	if list == "" || strings.Contains(list, "|") {
		return nil, list == ""
	}
	counts = map[string]int{}
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ';' }) {
		name, count, _ := strings.Cut(strings.Replace(item, "*", ":", 1), ":")
		counts[name] += max(1, number(count))
	}
	return counts, true
}
