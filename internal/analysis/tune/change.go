package tune

import (
	"fmt"
	"strconv"
	"strings"
)

// Settings sum up a trial's policy. The counts are totals over the varied pools.
type Settings struct {
	// IdleTimeout is that of the pool with the most jobs.
	IdleTimeout Timeout `json:"idle_timeout"`
	StaticNodes int     `json:"static_nodes"`
	SpareNodes  int     `json:"spare_nodes"`
	WarmNodes   int     `json:"warm_nodes"`
}

// Change is one setting in which a trial differs from the policy as written.
type Change struct {
	Partition string `json:"partition"`
	// Pool is empty for an idle timeout, which all of the partition's pools get.
	Pool  string `json:"pool,omitempty"`
	Field field  `json:"field"`
	// Value is as in a policy.
	Value string `json:"value"`

	count int
}

func newChange(k knob, value int64) Change {
	c := Change{Partition: k.Partition, Pool: k.Pool, Field: k.field}
	if k.field == idleTimeout {
		c.Value = Timeout(value).String()
	} else {
		c.Value, c.count = strconv.FormatInt(value, 10), int(value)
	}
	return c
}

// settings takes the pool with the most jobs.
func (s space) settings(p point, busiest varied) *Settings {
	sum := &Settings{IdleTimeout: Timeout(busiest.pool.IdleTimeout)}
	for i, k := range s {
		value := k.values[p[i]]
		switch k.field {
		case idleTimeout:
			if k.Partition == busiest.Partition && value != k.written {
				sum.IdleTimeout = Timeout(value)
			}
		case staticNodes:
			sum.StaticNodes += int(value)
		case spareNodes:
			sum.SpareNodes += int(value)
		case warmNodes:
			sum.WarmNodes += int(value)
		}
	}
	return sum
}

// describe names each partition or pool once, after its changes: "idle_timeout 1m in p; static_nodes 2, warm_nodes 1 in p/small".
func describe(changes []Change) string {
	var places, settings []string
	for i, c := range changes {
		settings = append(settings, fmt.Sprint(c.Field, " ", c.Value))
		if i+1 == len(changes) || changes[i+1].place() != c.place() {
			places, settings = append(places, strings.Join(settings, ", ")+" in "+c.place()), nil
		}
	}
	return strings.Join(places, "; ")
}

func (c Change) place() string {
	if c.Pool == "" {
		return c.Partition
	}
	return Target{c.Partition, c.Pool}.String()
}
