package slurm

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// PartitionState is UP, DOWN, DRAIN or INACTIVE.
type PartitionState string

// The states that nodewake sets.
const (
	// PartitionUp takes jobs and runs them.
	PartitionUp PartitionState = "UP"
	// PartitionDown takes jobs, and starts none.
	PartitionDown PartitionState = "DOWN"
	// PartitionDrain runs the jobs that it has, and takes no more.
	PartitionDrain PartitionState = "DRAIN"
)

// PartitionStates lists every partition's state.
func (c Client) PartitionStates(ctx context.Context) (map[string]PartitionState, error) {
	lines, err := c.show(ctx, "partitions", "PartitionName")
	states := map[string]PartitionState{}
	for _, fields := range lines {
		states[fields["PartitionName"]] = PartitionState(fields["State"])
	}
	return states, err
}

// PartitionNodes lists every partition's nodes.
func (c Client) PartitionNodes(ctx context.Context) (map[string][]lifecycle.NodeName, error) {
	lines, err := c.show(ctx, "partitions", "PartitionName")
	if err != nil {
		return nil, err
	}
	nodes := map[string][]lifecycle.NodeName{}
	for _, fields := range lines {
		if nodes[fields["PartitionName"]], err = hostlist.Expand(fields["Nodes"]); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// Reservation is what one relies on.
type Reservation struct {
	Name, Partition string
	// Nodes is empty for one that follows its partition or the whole cluster.
	Nodes []lifecycle.NodeName
}

// Reservations lists the present and future ones.
func (c Client) Reservations(ctx context.Context) ([]Reservation, error) {
	lines, err := c.show(ctx, "reservations", "ReservationName")
	if err != nil {
		return nil, err
	}
	all := make([]Reservation, len(lines))
	for i, fields := range lines {
		all[i] = Reservation{Name: fields["ReservationName"], Partition: fields["PartitionName"]}
		if strings.Contains(fields["Flags"], "ALL_NODES") || strings.Contains(fields["Flags"], "PART_NODES") {
			continue
		}
		if all[i].Nodes, err = hostlist.Expand(fields["Nodes"]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// show gives the fields of each record that starts with a key. Only admins write what these hold.
func (c Client) show(ctx context.Context, what, firstKey string) ([]map[string]string, error) {
	out, err := c.run(ctx, "scontrol", "--all", "--oneliner", "show", what)
	var records []map[string]string
	for line := range strings.Lines(out) {
		if !strings.HasPrefix(line, firstKey+"=") {
			continue
		}
		fields := map[string]string{}
		for field := range strings.FieldsSeq(line) {
			key, value, _ := strings.Cut(field, "=")
			if _, repeated := fields[key]; !repeated {
				fields[key] = strings.TrimPrefix(value, "(null)")
			}
		}
		records = append(records, fields)
	}
	return records, err
}

// DeletePartition is refused while a job is in the partition. It also takes the
// name off jobs that were sent to several and run in another. No command shows
// those, and a slurmctld that started without the partition would end them.
func (c Client) DeletePartition(ctx context.Context, name string) error {
	_, err := c.run(ctx, "scontrol", "delete", "PartitionName="+name)
	return err
}

// SetPartitionState changes a partition's state until slurmctld next starts.
func (c Client) SetPartitionState(ctx context.Context, name string, state PartitionState) error {
	_, err := c.run(ctx, "scontrol", "update", "PartitionName="+name, "State="+string(state))
	return err
}

// PrologRules is how this Slurm treats a PrologSlurmctld.
type PrologRules struct {
	// Limit is how long one may run, or 0 for no limit.
	Limit time.Duration
	// HelpsInteractive says that srun and salloc also wait for the 30 s tick
	// unless a prolog ends first. On 22.05 they poll their nodes themselves.
	HelpsInteractive bool
	// ResumesAtOnce says that Slurm resumes a sleeping node within a second of giving it a job.
	ResumesAtOnce bool
	// PollsNodes says that Slurm hears from every node at least every 2 s.
	PollsNodes bool
}

// PrologRules reads them from the running slurmctld.
func (c Client) PrologRules(ctx context.Context) (PrologRules, error) {
	out, err := c.run(ctx, "scontrol", "show", "config")
	is2205, _ := regexp.MatchString(`(?m)^SLURM_VERSION\s+= 22\.05`, out)
	polls, _ := regexp.MatchString(`(?m)^AcctGatherNodeFreq\s+= [12] sec`, out)
	return PrologRules{PollsNodes: polls, Limit: parsePrologLimit(out), HelpsInteractive: !is2205, ResumesAtOnce: resumesAtOnce(out, is2205)}, err
}

func resumesAtOnce(config string, is2205 bool) bool {
	has := func(pattern string) bool { return regexp.MustCompile(`(?mi)` + pattern).MatchString(config) }
	return has(`^ResumeRate\s+= 0 `) && !has(`power_save_min_interval=0*[1-9]`) && !has(`max_powered_nodes=`) &&
		(is2205 || has(`power_save_interval=0\b`))
}

func parsePrologLimit(out string) (limit time.Duration) {
	const unset = 65534 // How Slurm prints "no value" in 16 bits.
	for line := range strings.Lines(out) {
		// Slurm 25.05 splits PrologTimeout off the older setting.
		f := strings.Fields(line)
		if len(f) < 3 || f[0] != "PrologEpilogTimeout" && f[0] != "PrologTimeout" {
			continue
		}
		s, err := strconv.Atoi(f[2])
		if d := time.Duration(s) * time.Second; err == nil && s > 0 && s < unset && (limit == 0 || d < limit) {
			limit = d
		}
	}
	return limit
}
