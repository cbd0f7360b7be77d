package prolog

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nodewake/nodewake/internal/head/hook"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// caller is a prolog's end of a call, within a synctest bubble.
type caller struct {
	conn   net.Conn
	leases chan time.Duration
	gone   chan struct{}
}

func dial(s *Server) *caller {
	ours, theirs := net.Pipe()
	c := &caller{ours, make(chan time.Duration, 100), make(chan struct{})}
	go s.answer(theirs)
	go func() {
		defer close(c.gone)
		for lines := bufio.NewScanner(ours); lines.Scan(); {
			ms, _ := strconv.Atoi(lines.Text())
			c.leases <- time.Duration(ms) * time.Millisecond
		}
	}()
	return c
}

func send(t *testing.T, s *Server, call hook.Call) *caller {
	t.Helper()
	c := dial(s)
	t.Cleanup(func() { _ = c.conn.Close() })
	call.At = time.Now()
	if err := json.NewEncoder(c.conn).Encode(call); err != nil {
		t.Fatal(err)
	}
	synctest.Wait()
	return c
}

func (c *caller) waits() bool {
	synctest.Wait()
	select {
	case <-c.gone:
		return false
	default:
		return true
	}
}

func notUp(names ...lifecycle.NodeName) map[lifecycle.NodeName]bool {
	set := map[lifecycle.NodeName]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// booting is a server for which n-1 and n-2 aren't up.
func booting(capacity int) *Server {
	s := NewServer(capacity)
	s.CheckNodes(notUp("n-1", "n-2"), time.Now())
	return s
}

func TestWhoWaits(t *testing.T) {
	job := hook.Call{Job: "1", Nodes: "n-[2-3]"}
	for story, c := range map[string]struct {
		server      func(int) *Server
		capacity    int
		call        hook.Call
		waits, news bool
	}{
		"a job with a node that isn't up": {booting, 1, job, true, true},
		"a job whose nodes are up":        {booting, 1, hook.Call{Job: "1", Nodes: "n-3"}, false, false},
		"a job before the first reading":  {NewServer, 1, job, false, false},
		"a job that there is no room for": {booting, 0, job, false, false},
		"a list that can't be read":       {booting, 1, hook.Call{Job: "1", Nodes: "n-[1"}, false, false},
		"a newer hook":                    {booting, 1, hook.Call{Version: hook.CallVersion + 1, Job: "1", Nodes: "n-1"}, false, false},
		"a power-saving hook":             {booting, 1, hook.Call{}, false, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := c.server(c.capacity)
			if waits, news := send(t, s, c.call).waits(), len(s.News) > 0; waits != c.waits || news != c.news {
				t.Errorf("%s: waits %t and wakes the agent %t, want %t and %t", story, waits, news, c.waits, c.news)
			}
		})
	}
}

func TestJobsOnOurNodesAreNewsOnce(t *testing.T) {
	for story, c := range map[string]struct {
		call hook.Call
		news bool
	}{
		"a job whose node is up":          {hook.Call{Job: "1", Nodes: "n-3"}, true},
		"a job that there is no room for": {hook.Call{Job: "1", Nodes: "n-1"}, true},
		"a job's end":                     {hook.Call{JobEnded: true}, true},
		"a job on the site's own node":    {hook.Call{Job: "1", Nodes: "metal1"}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := booting(0)
			s.SetUp(notUp("n-3"))
			if send(t, s, c.call).waits() || len(s.News) > 0 {
				t.Errorf("%s waits, or hurries the agent", story)
			}
			if first, second := s.TakeJobNews(), s.TakeJobNews(); first != c.news || second {
				t.Errorf("%s is news: %t, and then %t", story, first, second)
			}
		})
	}
}

func TestAJobGoesOnceALaterReadingShowsAllItsNodesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, before := booting(1), time.Now()
		c := send(t, s, hook.Call{Job: "1", Nodes: "n-[1-2]"})
		time.Sleep(time.Second)
		s.CheckNodes(notUp(), before)
		if !c.waits() {
			t.Fatal("a reading that may predate the allocation let it go")
		}
		s.CheckNodes(notUp("n-2"), time.Now())
		if !c.waits() {
			t.Fatal("it went with one node still booting")
		}
		s.CheckNodes(notUp(), time.Now())
		if c.waits() {
			t.Fatal("it waits with every node up")
		}
		times := s.CheckJobs(nil, time.Now().Add(time.Minute))["1"]
		if !times.CalledAt.Equal(before) || !times.LetGoAt.Equal(time.Now()) {
			t.Errorf("its times are %+v", times)
		}
		if needed, _ := s.NeedsQueue(); needed {
			t.Error("the job is remembered after it has moved on")
		}
	})
}

func TestLeasesEndBeforeSlurmsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := booting(1)
		s.SetRules(slurm.PrologRules{Limit: 30 * time.Second})
		c := send(t, s, hook.Call{Job: "1", Nodes: "n-1"})
		for _, want := range []time.Duration{Lease, 15 * time.Second, 5 * time.Second} {
			if got := <-c.leases; got != want {
				t.Fatalf("the lease is %v, want %v", got, want)
			}
			time.Sleep(10 * time.Second)
			s.CheckNodes(notUp("n-1"), time.Now())
		}
		if c.waits() {
			t.Error("it still waits at Slurm's timeout")
		}
	})
}

func TestOnlyAJobThatGainsKeepsWaiting(t *testing.T) {
	for story, c := range map[string]struct {
		job          slurm.Job
		helps, waits bool
	}{
		"a batch job":           {job: slurm.Job{Key: "1", State: slurm.JobConfiguring, Batch: true}, waits: true},
		"srun":                  {job: slurm.Job{Key: "1", State: slurm.JobConfiguring}, helps: true, waits: true},
		"srun that polls":       {job: slurm.Job{Key: "1", State: slurm.JobConfiguring}},
		"a requeued job":        {job: slurm.Job{Key: "1", State: slurm.JobPending, Batch: true}},
		"a job that isn't seen": {job: slurm.Job{Key: "2", State: slurm.JobConfiguring, Batch: true}},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := booting(1)
			s.SetRules(slurm.PrologRules{HelpsInteractive: c.helps})
			prolog := send(t, s, hook.Call{Job: "1", Nodes: "n-1"})
			s.CheckJobs(nil, time.Now())
			if _, due := s.NeedsQueue(); !due || !prolog.waits() {
				t.Fatalf("%s was judged by a reading that may predate it", story)
			}
			time.Sleep(time.Millisecond)
			s.CheckJobs([]slurm.Job{c.job}, time.Now())
			if _, due := s.NeedsQueue(); due || prolog.waits() != c.waits {
				t.Errorf("%s: waits %t, and a reading is due %t", story, prolog.waits(), due)
			}
		})
	}
}

func TestAfterLetAllGoNoJobWaitsUntilTheNextReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := booting(2)
		first := send(t, s, hook.Call{Job: "1", Nodes: "n-1"})
		if count := s.LetAllGo(); count != 1 || first.waits() || send(t, s, hook.Call{Job: "2", Nodes: "n-1"}).waits() {
			t.Errorf("%d were let go, or a prolog still waits", count)
		}
	})
}

func TestAPrologThatHasGoneFreesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := booting(1)
		_ = send(t, s, hook.Call{Job: "1", Nodes: "n-1"}).conn.Close()
		time.Sleep(renewEvery)
		s.CheckNodes(notUp("n-1"), time.Now())
		if !send(t, s, hook.Call{Job: "2", Nodes: "n-1"}).waits() {
			t.Error("the next prolog found no room")
		}
	})
}

func TestASilentCallerIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := dial(booting(1))
		time.Sleep(callTimeout)
		if c.waits() {
			t.Error("it is still connected")
		}
	})
}

func TestTheHookWaitsOnTheSocket(t *testing.T) {
	s, dir := booting(1), t.TempDir()
	listener, err := hook.Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go s.Serve(listener)
	env, status := map[string]string{"SLURM_JOB_ID": "1", "SLURM_JOB_NODELIST": "n-1"}, make(chan int)
	go func() {
		status <- hook.Main([]string{"--state-dir", dir, "prolog"}, func(key string) string { return env[key] }, io.Discard, io.Discard)
	}()
	<-s.News
	if waiting, got := s.LetAllGo(), <-status; waiting != 1 || got != 0 {
		t.Errorf("%d prologs waited, and the hook ended with %d; want 1 and 0", waiting, got)
	}
}

func TestTimersAreInOrder(t *testing.T) {
	if renewEvery+writeTimeout >= Lease {
		t.Error("a lease can run out before its renewal is due")
	}
}
