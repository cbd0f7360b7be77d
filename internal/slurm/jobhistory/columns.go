package jobhistory

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// field is what a column means.
type field int

const (
	other field = iota
	jobID
	rawID
	cluster
	jobName
	partition
	constraint
	state
	submit
	eligible
	start
	end
	elapsed
	elapsedSeconds
	elapsedMillis
	elapsedMinutes
	elapsedHours
	elapsedDays
	reqCPUs
	allocCPUs
	reqNodes
	allocNodes
	gpus
	reqMem
	memoryBytes
	memoryKiB
	memoryMiB
	memoryGiB
	reqTRES
	allocTRES
	gres
	user
	timeLimit
	dependency
	submitLine
	exclusive
	fieldCount
)

// fieldNamed knows sacct's column names, also as its default widths cut them, and the names usual in CSV files.
func fieldNamed(name string) field {
	name, _, _ = strings.Cut(name, "%") // A width, as in JobID%20.
	name = strings.Map(lettersAndDigits, name)
	for f, names := range [fieldCount][]string{
		jobID:          {"jobid", "job", "id", "jobnumber", "idjob"},
		rawID:          {"jobidraw"},
		cluster:        {"cluster"},
		jobName:        {"jobname", "name"},
		partition:      {"partition", "queue"},
		constraint:     {"constraints", "constraint", "features"},
		state:          {"state", "status", "jobstate"},
		submit:         {"submit", "submittime", "submitted", "submittedat", "timesubmit", "submissiontime", "submits", "arrival", "arrivaltime", "arrivals"},
		eligible:       {"eligible", "eligibletime", "eligibleat", "timeeligible"},
		start:          {"start", "starttime", "started", "startedat", "timestart"},
		end:            {"end", "endtime", "ended", "endedat", "timeend", "finish", "finishtime", "finishedat"},
		elapsed:        {"elapsed", "elapsedtime", "runtime", "duration", "length"},
		elapsedSeconds: {"elapsedraw", "elapseds", "elapsedsec", "elapsedseconds", "runtimes", "runtimesec", "runtimeseconds", "durations", "durationsec", "durationseconds", "seconds"},
		elapsedMillis:  {"elapsedms", "runtimems", "durationms"},
		elapsedDays:    {"elapseddays", "runtimedays", "durationdays"},
		elapsedMinutes: {"elapsedmin", "elapsedminutes", "runtimemin", "runtimeminutes", "durationmin", "durationminutes", "minutes"},
		elapsedHours:   {"elapsedh", "elapsedhours", "runtimeh", "runtimehours", "durationh", "durationhours", "hours"},
		reqCPUs:        {"reqcpus", "cpusreq", "cpus", "cpu", "cores", "numcpus", "numcores", "ncores", "procs", "processors", "vcpus"},
		allocCPUs:      {"alloccpus", "ncpus"},
		reqNodes:       {"reqnodes", "nodes", "numnodes", "nodecount"},
		allocNodes:     {"allocnodes", "nnodes", "nodesalloc"},
		gpus:           {"gpus", "gpu", "ngpus", "numgpus"},
		reqMem:         {"reqmem", "mem", "memory"},
		memoryBytes:    {"memb", "membytes", "memoryb", "memorybytes", "reqmembytes"},
		memoryKiB:      {"memkb", "memkib", "memorykb", "memorykib", "reqmemkb"},
		memoryMiB:      {"memmb", "memmib", "memorymb", "memorymib", "reqmemmb"},
		memoryGiB:      {"memgb", "memgib", "memorygb", "memorygib", "reqmemgb"},
		reqTRES:        {"reqtres"},
		allocTRES:      {"alloctres", "tres"},
		gres:           {"reqgres", "allocgres", "gres"},
		user:           {"user", "uid", "username"},
		timeLimit:      {"timelimit", "timelimitraw"},
		dependency:     {"dependency", "dependencies"},
		exclusive:      {"exclusive"},
		submitLine:     {"submitline"},
	} {
		if slices.Contains(names, name) {
			return field(f)
		}
	}
	return other
}

func lettersAndDigits(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return unicode.ToLower(r)
	}
	return -1
}

// columns are a table's column names and their meanings, in order.
type columns struct {
	names  []string
	fields []field
}

func columnsNamed(names []string) columns {
	c := columns{names: slices.Clone(names), fields: make([]field, len(names))}
	for i, name := range names {
		c.names[i], c.fields[i] = strings.TrimSpace(name), fieldNamed(name)
	}
	return c
}

func (c columns) has(fields ...field) bool {
	return slices.ContainsFunc(fields, func(f field) bool { return slices.Contains(c.fields, f) })
}

func (c columns) known() int { return count(c.fields, func(f field) bool { return f != other }) }

func (c columns) name(f field) string { return c.names[slices.Index(c.fields, f)] }

// check returns an error if a column that a replay needs is missing.
func (c columns) check() error {
	var lacks []string
	if !c.has(submit, eligible, start) {
		lacks = append(lacks, "when a job arrived (Submit or Eligible)")
	}
	if !c.has(elapsed, elapsedSeconds, elapsedMillis, elapsedMinutes, elapsedHours, elapsedDays) && (!c.has(start) || !c.has(end)) {
		lacks = append(lacks, "how long it ran (Elapsed, or Start and End)")
	}
	if lacks == nil {
		return nil
	}
	return fmt.Errorf("no column of %q says %s; name them with --columns, or %s", strings.Join(c.names, ","), strings.Join(lacks, ", or "), howToExport)
}
