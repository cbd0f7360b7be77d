package agent

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/head/placement"
)

// countingDisk is this machine, less what is written.
type countingDisk struct {
	thisMachine
	writes int
}

func (d *countingDisk) WriteFile(string, []byte) error {
	d.writes++
	return nil
}

func TestMemoryIsWrittenOnceForEachChange(t *testing.T) {
	disk := &countingDisk{}
	file := memoryFile{host: disk, path: t.TempDir() + "/none"}
	m, err := file.load()
	if err != nil {
		t.Fatal(err)
	}
	for i, change := range []func(){
		func() { m.Epoch++ },
		func() { m.Nodes["n"] = noderules.Node{NodeState: events.NodeState{Wake: "w"}} },
		func() { m.Nodes["n"] = noderules.Node{NodeState: events.NodeState{Wake: "w"}, PowerDownSent: true} },
		func() { m.Nodes["n"] = noderules.Node{} },
		func() { m.Evicted["7"] = 1 },
		func() { m.Favours["7"] = placement.Favour{Nice: -3} },
		func() { clear(m.Favours) },
		func() { m.Gates["p"] = events.Gate{At: time.Unix(1, 0)} },
		func() { m.Drained = []string{"p"} },
		func() { m.Drained[0] = "q" },
	} {
		change()
		for range 2 {
			if err := file.save(m); err != nil || disk.writes != i+1 {
				t.Fatalf("%d writes after %d changes: %v", disk.writes, i+1, err)
			}
		}
	}
}
