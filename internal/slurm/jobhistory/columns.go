package jobhistory

import (
	"errors"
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
	elapsedMinutes
	elapsedHours
	reqCPUs
	allocCPUs
	reqNodes
	allocNodes
	gpus
	reqMem
	memoryGiB
	reqTRES
	allocTRES
	gres
	fieldCount
)

// fieldNamed knows sacct's names, what its default widths leave of them, and those that CSV files use.
func fieldNamed(name string) field {
	name, _, _ = strings.Cut(name, "%") // A width, as in JobID%20.
	switch strings.Map(lettersAndDigits, name) {
	case "jobid", "job", "id", "jobnumber", "idjob":
		return jobID
	case "jobidraw":
		return rawID
	case "cluster":
		return cluster
	case "jobname", "name":
		return jobName
	case "partition", "queue":
		return partition
	case "constraints", "constraint", "features":
		return constraint
	case "state", "status", "jobstate":
		return state
	case "submit", "submittime", "submitted", "submittedat", "timesubmit", "submissiontime", "submits", "arrival", "arrivaltime", "arrivals":
		return submit
	case "eligible", "eligibletime", "eligibleat", "timeeligible":
		return eligible
	case "start", "starttime", "started", "startedat", "timestart":
		return start
	case "end", "endtime", "ended", "endedat", "timeend", "finish", "finishtime", "finishedat":
		return end
	case "elapsed", "elapsedraw", "elapsedtime", "elapseds", "elapsedseconds", "runtime", "runtimes", "runtimesec", "runtimeseconds",
		"duration", "durations", "durationsec", "durationseconds", "length", "seconds":
		return elapsed
	case "elapsedmin", "elapsedminutes", "runtimemin", "runtimeminutes", "durationmin", "durationminutes", "minutes":
		return elapsedMinutes
	case "elapsedh", "elapsedhours", "runtimeh", "runtimehours", "durationh", "durationhours", "hours":
		return elapsedHours
	case "reqcpus", "cpusreq", "cpus", "cpu", "cores", "numcpus", "numcores", "ncores", "procs", "processors", "vcpus":
		return reqCPUs
	case "alloccpus", "ncpus":
		return allocCPUs
	case "reqnodes", "nodes", "numnodes", "nodecount":
		return reqNodes
	case "allocnodes", "nnodes", "nodesalloc":
		return allocNodes
	case "gpus", "gpu", "ngpus", "numgpus":
		return gpus
	case "reqmem", "mem", "memory", "memmb", "memmib", "memorymb", "memorymib":
		return reqMem
	case "memgb", "memgib", "memorygb", "memorygib":
		return memoryGiB
	case "reqtres":
		return reqTRES
	case "alloctres", "tres":
		return allocTRES
	case "reqgres", "allocgres", "gres":
		return gres
	}
	return other
}

func lettersAndDigits(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return unicode.ToLower(r)
	}
	return -1
}

// columns are those of a table, in order.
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

func (c columns) known() (n int) {
	for _, f := range c.fields {
		if f != other {
			n++
		}
	}
	return n
}

func (c columns) name(f field) string { return c.names[slices.Index(c.fields, f)] }

// check says what a replay can't do without.
func (c columns) check() error {
	var lacks []string
	if !c.has(submit, eligible, start) {
		lacks = append(lacks, "when a job arrived (Submit or Eligible)")
	}
	if !c.has(elapsed, elapsedMinutes, elapsedHours) && (!c.has(start) || !c.has(end)) {
		lacks = append(lacks, "how long it ran (Elapsed, or Start and End)")
	}
	if lacks == nil {
		return nil
	}
	return fmt.Errorf("no column of %q says %s; name them with --columns, or %s", strings.Join(c.names, ","), strings.Join(lacks, ", or "), howToExport)
}

func errNoHeader() error {
	return errors.New("no line names the columns, as with sacct --noheader; give their names in order, as you gave them to sacct: " +
		"--columns JobID,Submit,Elapsed,NCPUS")
}
