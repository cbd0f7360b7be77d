package plan

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
)

func TestAnOutageOfSlurmIsDatedByTheCloudsClockAcrossAgents(t *testing.T) {
	const skew = time.Hour
	began := time.Unix(1e9, 0)
	agent := record.Agent{Meta: record.Meta{Version: 1}}
	greet := func(epoch int64, after time.Duration, trouble events.Trouble, wantLostAt time.Time) {
		t.Helper()
		now := began.Add(after)
		report := events.Report{Epoch: epoch, SentAt: now.Add(skew), Config: &events.ConfigState{}, Trouble: trouble}
		if agent, _ = Greet(agent, 0, report, "", nil, now); !agent.SlurmLostAt.Equal(wantLostAt) {
			t.Fatalf("after %s, Slurm was lost at %s, want %s", after, agent.SlurmLostAt, wantLostAt)
		}
	}
	greet(1, time.Minute, events.Trouble{SlurmError: "dead", SlurmReadAt: began.Add(skew)}, began)
	greet(2, 2*time.Minute, events.Trouble{SlurmError: "dead"}, began)
	greet(2, 3*time.Minute, events.Trouble{}, time.Time{})
	greet(3, 5*time.Minute, events.Trouble{SlurmError: "dead"}, began.Add(3*time.Minute))
}

func TestOutagesAddUp(t *testing.T) {
	type snapshot struct {
		epoch int64
		// at and lostAt are in seconds. lostAt is zero if the agent can read Slurm.
		at, lostAt int64
	}
	for _, c := range []struct {
		story     string
		snapshots []snapshot
		want      float64
		late      bool
	}{
		{"snapshots on time", []snapshot{{1, 60, 0}, {1, 130, 0}}, 0, false},
		{"a missed snapshot", []snapshot{{1, 120, 0}}, 120, false},
		{"a restart", []snapshot{{2, 40, 0}}, 40, false},
		{"a short outage after a long one", []snapshot{{1, 3600, 0}, {1, 3720, 0}}, 3720, false},
		{"Slurm is still away", []snapshot{{1, 60, 50}, {1, 120, 50}, {1, 300, 50}}, 0, true},
		{"Slurm is back", []snapshot{{1, 60, 50}, {1, 120, 50}, {1, 180, 0}}, 130, false},
		{"Slurm was back for a while", []snapshot{{1, 60, 50}, {1, 120, 100}, {1, 180, 0}}, 130, false},
		{"endless restarts", []snapshot{{2, 10, 0}, {3, 20, 0}, {4, 30, 0}, {5, 40, 0}, {6, 50, 0}, {7, 60, 0}, {8, 70, 0}}, 50, false},
	} {
		began := time.Unix(1e9, 0)
		agent, now := record.Agent{Meta: record.Meta{Version: 1}, Epoch: 1, SeenAt: began}, began
		for _, s := range c.snapshots {
			now = time.Unix(began.Unix()+s.at, 0)
			report := events.Report{Epoch: s.epoch, SentAt: now, Config: &events.ConfigState{}}
			if s.lostAt > 0 {
				report.Trouble = events.Trouble{SlurmError: "dead", SlurmReadAt: time.Unix(began.Unix()+s.lostAt, 0)}
			}
			agent, _ = Greet(agent, 0, report, "", nil, now)
		}
		if got := agent.OutagesAfter(began); got.Seconds() != c.want || agent.Late(now) != c.late {
			t.Errorf("%s: the outages took %s, and late is %t", c.story, got, agent.Late(now))
		}
	}
}
