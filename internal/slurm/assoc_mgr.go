package slurm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// limitBook has the limits of every QOS and association, as slurmctld holds them.
type limitBook struct {
	qoses        map[string][]Limit
	associations map[association][]Limit
	// parents has each account's, but for the root.
	parents map[string]string
}

// association has no user if it is an account's own. user is a number.
type association struct{ account, user, partition string }

// addLimits gives each job its limits. It asks slurmctld and not slurmdbd, which may be away.
func (c Client) addLimits(ctx context.Context, f *Forecast) error {
	out, err := c.run(ctx, "scontrol", "show", "assoc_mgr", "flags=assoc,qos")
	if err != nil {
		return err
	}
	book, known := parseLimitBook(out), map[[4]string][]Limit{}
	for i := range f.Jobs {
		job := &f.Jobs[i]
		key := [4]string{job.User, job.Account, job.QOS, strings.Join(job.Partitions, ",")}
		if _, has := known[key]; !has {
			known[key] = book.limitsOf(job, f.Partitions)
		}
		job.Limits = known[key]
	}
	return nil
}

// limitsOf errs towards too many. A job that names several partitions or QOSes gets the limits of them all. So does
// one whose partition has a QOS, since slurmctld doesn't show the flag that says which of the two QOSes prevails.
func (b limitBook) limitsOf(job *ForecastJob, partitions map[string]PartitionLimits) (limits []Limit) {
	add := func(l Limit, owner string) {
		l.SharedBy = map[scope]string{
			allJobs: owner, eachUser: owner + ", user " + job.User, eachAccount: owner + ", account " + job.Account,
		}[kindOfLimit(l.Name).scope]
		if !slices.Contains(limits, l) {
			limits = append(limits, l)
		}
	}
	qoses := strings.Split(job.QOS, ",")
	for _, partition := range job.Partitions {
		qoses = append(qoses, partitions[partition].QOS)
	}
	overridden := map[[2]string]bool{}
	for _, qos := range qoses {
		for _, l := range b.qoses[qos] {
			add(l, "QOS "+qos)
			overridden[[2]string{cmp.Or(kindOfLimit(l.Name).overrides, l.Name), l.Resource}] = true
		}
	}
	for _, a := range b.associationsOf(job) {
		for _, l := range b.associations[a] {
			// An account's other limits are defaults, which its users' associations already show.
			applies := a.user != "" || kindOfLimit(l.Name).scope == allJobs
			if applies && !overridden[[2]string{l.Name, l.Resource}] {
				add(l, strings.TrimSpace(fmt.Sprintln("association", a.account, a.user, a.partition)))
			}
		}
	}
	return limits
}

// associationsOf lists the user's own, and then those of the accounts above.
func (b limitBook) associationsOf(job *ForecastJob) (all []association) {
	for _, partition := range job.Partitions {
		own := association{job.Account, job.User, partition}
		if _, exists := b.associations[own]; !exists {
			own.partition = ""
		}
		all = append(all, own)
	}
	for a := (association{account: job.Account}); a.account != "" && !slices.Contains(all, a); a.account = b.parents[a.account] {
		all = append(all, a)
	}
	return all
}

// parseLimitBook reads records of KEY=VALUE words. A QOS repeats its limits for each
// user and account that has a job in it, so the first value of a key stands for them all.
func parseLimitBook(out string) limitBook {
	var records []map[string]string
	for word := range strings.FieldsSeq(out) {
		key, value, _ := strings.Cut(word, "=")
		if key == "ClusterName" || key == "QOS" {
			records = append(records, map[string]string{})
		}
		if len(records) > 0 {
			record := records[len(records)-1]
			record[key] = cmp.Or(record[key], value)
		}
	}
	b := limitBook{qoses: map[string][]Limit{}, associations: map[association][]Limit{}, parents: map[string]string{}}
	for _, record := range records {
		if qos, _ := cutBrackets(record["QOS"]); qos != "" {
			b.qoses[qos] = parseLimits(record)
			continue
		}
		_, user := cutBrackets(record["UserName"])
		b.associations[association{record["Account"], user, record["Partition"]}] = parseLimits(record)
		if user == "" {
			b.parents[record["Account"]], _ = cutBrackets(record["ParentAccount"])
		}
	}
	return b
}

// parseLimits reads values such as "5", "5(2)" and "cpu=8(2),mem=N(512)". N is no limit, and the brackets have what is used.
func parseLimits(record map[string]string) (limits []Limit) {
	for _, name := range slices.Sorted(maps.Keys(record)) {
		if kindOfLimit(name).scope == noLimit {
			continue
		}
		for item := range strings.SplitSeq(record[name], ",") {
			resource, value, isTRES := strings.Cut(item, "=")
			if !isTRES {
				resource, value = countOfJobs, item
			}
			allowed, used := cutBrackets(value)
			most, err := strconv.Atoi(allowed)
			if err != nil {
				continue
			}
			if kindOfLimit(name).cumulative {
				whole, _, _ := strings.Cut(used, ".")
				most -= number(whole)
			}
			limits = append(limits, Limit{Name: name, Resource: resource, Max: most})
		}
	}
	return limits
}

// cutBrackets splits a text such as "ann(1001)".
func cutBrackets(text string) (before, within string) {
	before, within, _ = strings.Cut(text, "(")
	return before, strings.TrimSuffix(within, ")")
}
