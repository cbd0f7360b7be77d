package jobhistory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
)

// jsonJob is what a replay needs of a job in sacct --json. It covers Slurm 21.08 to 26.05.
type jsonJob struct {
	id, nodes                                               jsonNumber
	cluster, name, partition, constraints, user, submitLine string
	state                                                   jsonState
	exclusive                                               jsonWords
	time                                                    *struct{ Submission, Eligible, Start, End, Elapsed, Limit jsonNumber }
	tres                                                    struct{ Requested, Allocated jsonTRES }

	array struct {
		JobID  jsonNumber `json:"job_id"`
		TaskID jsonNumber `json:"task_id"`
		// Task is the range of tasks that haven't started.
		Task jsonWords
	}
	het struct {
		JobID  jsonNumber `json:"job_id"`
		Offset jsonNumber `json:"job_offset"`
	}
	required struct {
		CPUs    jsonNumber
		PerCPU  jsonNumber `json:"memory_per_cpu"`
		PerNode jsonNumber `json:"memory_per_node"`
		// Memory is all that 22.05 has. It doesn't say whether it is for each CPU, but the requested TRES have the sum.
		Memory jsonNumber
	}
	// queueState is in squeue's output, and never in sacct's.
	queueState json.RawMessage
	// err is for the first field of a wrong type.
	err error
}

// field returns where to decode a field, or nil if it doesn't matter.
func (j *jsonJob) field(name string) any {
	switch name {
	case "job_id":
		return &j.id
	case "allocation_nodes":
		return &j.nodes
	case "cluster":
		return &j.cluster
	case "name":
		return &j.name
	case "partition":
		return &j.partition
	case "constraints":
		return &j.constraints
	case "user":
		return &j.user
	case "submit_line":
		return &j.submitLine
	case "state":
		return &j.state
	case "exclusive":
		return &j.exclusive
	case "time":
		return &j.time
	case "tres":
		return &j.tres
	case "array":
		return &j.array
	case "het":
		return &j.het
	case "required":
		return &j.required
	case "job_state", "submit_time":
		return &j.queueState
	}
	return nil
}

// jsonColumns names the cells as an error should.
func jsonColumns() (c columns) {
	for f, name := range [fieldCount]string{
		jobID: "job_id", cluster: "cluster", jobName: "name", partition: "partition", constraint: "constraints", user: "user",
		submitLine: "submit_line", state: "state", exclusive: "exclusive", allocNodes: "allocation_nodes",
		submit: "time.submission", eligible: "time.eligible", start: "time.start", end: "time.end", elapsedSeconds: "time.elapsed", timeLimit: "time.limit",
		reqCPUs: "required.CPUs", reqMem: "required.memory", reqTRES: "tres.requested", allocTRES: "tres.allocated",
	} {
		if name != "" {
			c.names, c.fields = append(c.names, name), append(c.fields, field(f))
		}
	}
	return c
}

func (j *jsonJob) cells() [fieldCount]string {
	cell := [fieldCount]string{
		jobID: j.printedID(), cluster: j.cluster, jobName: j.name, partition: j.partition, constraint: j.constraints, user: j.user,
		submitLine: j.submitLine, state: j.state.printed(), exclusive: strings.Join(j.exclusive, ","), allocNodes: j.nodes.nonZero(),
		reqCPUs: j.required.CPUs.nonZero(), reqMem: j.printedMemory(), reqTRES: j.tres.Requested.printed(), allocTRES: j.tres.Allocated.printed(),
	}
	if t := j.time; t != nil {
		cell[submit], cell[eligible], cell[start], cell[end] = t.Submission.nonZero(), t.Eligible.nonZero(), t.Start.nonZero(), t.End.nonZero()
		cell[elapsedSeconds], cell[timeLimit] = t.Elapsed.digits, t.Limit.digits
	}
	for f := range cell {
		cell[f] = valueOf(cell[f])
	}
	return cell
}

func (j *jsonJob) printedID() string {
	array, tasks := j.array.JobID.nonZero(), strings.Join(j.array.Task, ",")
	switch {
	case array != "" && j.array.TaskID.digits != "":
		return array + "_" + j.array.TaskID.digits
	case array != "" && tasks != "":
		return array + "_[" + tasks + "]"
	case j.het.JobID.nonZero() != "" && j.het.Offset.digits != "":
		return j.het.JobID.digits + "+" + j.het.Offset.digits
	}
	return j.id.digits
}

func (j *jsonJob) printedMemory() string {
	if perCPU := j.required.PerCPU.nonZero(); perCPU != "" {
		return perCPU + "Mc"
	}
	// In 23.02, Memory is negative where it is for each CPU.
	if perNode := cmp.Or(j.required.PerNode.nonZero(), j.required.Memory.nonZero()); startsWithDigit(perNode) {
		return perNode + "Mn"
	}
	return ""
}

// jsonNumber is a plain number or null, or from 23.02 an object of set, infinite and number.
type jsonNumber struct {
	// digits is empty if the number is unset or infinite.
	digits string
}

func (n *jsonNumber) UnmarshalJSON(data []byte) error {
	// Slurm's own marks for unset and infinite, which some fields print as they are.
	const noValue, infinite = "4294967294", "4294967295"
	switch data[0] {
	case '{':
		var wrapped struct {
			Set      *bool
			Infinite bool
			Number   json.RawMessage
		}
		err := json.Unmarshal(data, &wrapped)
		isUnset := wrapped.Set != nil && !*wrapped.Set
		if err != nil || isUnset || wrapped.Infinite {
			return err
		}
		data = wrapped.Number
	case '[':
		return json.Unmarshal(data, new(float64)) // For its error.
	}
	if digits := string(bytes.Trim(data, `"`)); !slices.Contains([]string{"null", "Infinity", noValue, infinite}, digits) {
		n.digits = digits
	}
	return nil
}

// nonZero is for the fields in which 0 means none.
func (n jsonNumber) nonZero() string {
	if n.digits == "0" {
		return ""
	}
	return n.digits
}

// jsonWords is a list of strings, or one plain value.
type jsonWords []string

func (w *jsonWords) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '[', '{', 'n':
		return json.Unmarshal(data, (*[]string)(w))
	}
	*w = jsonWords{string(bytes.Trim(data, `"`))}
	return nil
}

// jsonState is a word, or from 23.11 a list of the base state and its flags.
type jsonState struct{ Current jsonWords }

func (s *jsonState) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return s.Current.UnmarshalJSON(data)
	}
	type plain jsonState
	return json.Unmarshal(data, (*plain)(s))
}

// printed prefers a flag, as sacct does. A run that was requeued has the base state PENDING.
func (s jsonState) printed() string {
	for _, word := range s.Current {
		if strings.HasPrefix(word, "REQUEUE") || slices.Contains([]string{"RESIZING", "REVOKED", "SPECIAL_EXIT"}, word) {
			return word
		}
	}
	return cmp.Or(s.Current...)
}

type jsonTRES []struct {
	Type, Name string
	Count      jsonNumber
}

func (t jsonTRES) printed() string {
	var items []string
	for _, each := range t {
		// A count that is unset comes as null, or as the 64-bit mark, signed or not.
		count, err := strconv.ParseFloat(each.Count.digits, 64)
		if err != nil || count < 0 || count >= math.MaxInt64 {
			continue
		}
		item := strings.TrimSuffix(each.Type+"/"+each.Name, "/") + "=" + each.Count.digits
		if each.Type == "mem" {
			item += "M"
		}
		items = append(items, item)
	}
	return strings.Join(items, ",")
}
