package slurm

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// NoKill says which of some running jobs were submitted with --no-kill. No command shows that, so it reads
// the state that slurmctld has saved. A job that has only just started may be missing from it, and from the answer.
func (c Client) NoKill(ctx context.Context, runs []Run) (map[JobKey]bool, error) {
	settings, err := c.Settings(ctx)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(settings["StateSaveLocation"], "job_state")
	state, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	layout, err := layoutOf(state)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	noKill := map[JobKey]bool{}
	starts := findStarts(state, runs)
	var unsaved Run
	for _, run := range runs {
		if flag, found := layout.noKill(state, starts[uint64(run.StartedAt.Unix())], run); found {
			noKill[run.Key] = flag
		} else {
			unsaved = run
		}
	}
	if unsaved.Key != "" {
		err = c.SaveState(ctx, unsaved.ID)
	}
	return noKill, err
}

// stateLayout finds one field of a job's record in slurmctld's state file. The records have no lengths, and
// hundreds of fields that change with each release. But the field lies at a fixed distance behind the job's
// start time, which the end time follows, and those come behind the job's number.
type stateLayout struct {
	// leadsTo says whether the bytes before a start time are those of the job's record.
	leadsTo func(before []byte, r Run) bool
	// flagAt is the distance from the start time to kill_on_node_fail, in bytes.
	flagAt int
}

// layoutOf goes by the protocol version in the file's header. See job_record_pack in Slurm's source, or _dump_job_state before 24.11.
func layoutOf(state []byte) (stateLayout, error) {
	const v2205, v2311, v2411, v2511, v2605 = 38, 40, 42, 44, 45
	_, header, found := bytes.Cut(state[:min(len(state), 32)], []byte("PROTOCOL_VERSION\x00"))
	if !found || len(header) == 0 {
		return stateLayout{}, errors.New("it doesn't begin as Slurm's state files do")
	}
	switch version := header[0]; {
	case version >= v2205 && version < v2311:
		return stateLayout{numberBefore(112), 74}, nil
	case version >= v2311 && version < v2411:
		return stateLayout{numberBefore(120), 74}, nil
	case version >= v2411 && version < v2511:
		return stateLayout{hasNumberAndState, 34}, nil
	case version >= v2511 && version <= v2605:
		return stateLayout{hasStepID, 36}, nil
	default:
		return stateLayout{}, fmt.Errorf("this nodewake doesn't know Slurm's protocol version %d; upgrade nodewake", version)
	}
}

// numberBefore looks for the job's number, user and group at a distance. A heterogeneous job has its list of components in between.
func numberBefore(distance int) func([]byte, Run) bool {
	const longestList = 64
	return func(before []byte, r Run) bool {
		owned := packed(number(string(r.Key)), r.User, r.Group)
		before = before[:max(0, len(before)-distance+len(owned))]
		if r.Heterogeneous() {
			return bytes.Contains(before[max(0, len(before)-len(owned)-longestList):], owned)
		}
		return bytes.HasSuffix(before, owned)
	}
}

// hasNumberAndState also matches the group and the three empty fields that come first, unless the job is heterogeneous.
func hasNumberAndState(before []byte, r Run) bool {
	const running, suspended = 1, 2
	words := []int{r.Group, 0, 0, 0, number(string(r.Key)), running}
	if r.State == JobSuspended {
		words[5] = suspended
	}
	if r.Heterogeneous() {
		words = words[4:]
	}
	return bytes.Contains(before, packed(words...))
}

// hasStepID looks for the job's number with no step, and then the length of its account's name.
func hasStepID(before []byte, r Run) bool {
	const noValue = 0xfffffffe
	length := 0
	if r.Account != "" {
		length = len(r.Account) + 1
	}
	return bytes.Contains(before, packed(number(string(r.Key)), noValue, noValue, length))
}

// findStarts lists where each of the jobs' start times could be a record's. It takes one pass for all, since a deep queue's state has 100 MB.
func findStarts(state []byte, runs []Run) map[uint64][]int {
	starts := map[uint64][]int{}
	earliest, latest := uint64(math.MaxUint64), uint64(0)
	for _, run := range runs {
		start := uint64(run.StartedAt.Unix())
		starts[start], earliest, latest = nil, min(earliest, start), max(latest, start)
	}
	for at := 0; at+16 <= len(state); at++ {
		start := binary.BigEndian.Uint64(state[at:])
		if start < earliest || start > latest {
			continue
		}
		// Other fields can have the same time, but none of them has a later one next to it.
		end := binary.BigEndian.Uint64(state[at+8:])
		if places, wanted := starts[start]; wanted && end > start && end <= start+math.MaxUint32 {
			starts[start] = append(places, at)
		}
	}
	return starts
}

// noKill gives no answer unless all the places that could be the job's record agree.
func (l stateLayout) noKill(state []byte, places []int, run Run) (noKill, found bool) {
	const longestRecord = 1 << 20
	var flags []uint16
	from := 0
	for _, at := range places {
		if at < from || at+l.flagAt+2 > len(state) {
			continue
		}
		if l.leadsTo(state[max(from, at-longestRecord):at], run) {
			flags = append(flags, binary.BigEndian.Uint16(state[at+l.flagAt:]))
		}
		from = at + l.flagAt
	}
	flags = slices.Compact(flags)
	if len(flags) != 1 || flags[0] > 1 {
		return false, false
	}
	return flags[0] == 0, true
}

func packed(words ...int) (data []byte) {
	for _, word := range words {
		data = binary.BigEndian.AppendUint32(data, uint32(word))
	}
	return data
}
