package failover_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nodewake/nodewake/internal/head/failover"
)

// pair is two controllers on a virtual clock.
type pair struct {
	t      *testing.T
	dir    string
	charge atomic.Int32
	// cutOff has the controllers that can't read the heartbeat.
	cutOff [2]atomic.Bool
	terms  [2]atomic.Pointer[failover.Term]
}

func withPair(t *testing.T, story func(*pair)) {
	synctest.Test(t, func(t *testing.T) { story(&pair{t: t, dir: t.TempDir()}) })
}

func (p *pair) write(name, text string) {
	path := filepath.Join(p.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		p.t.Fatal(err)
	}
}

func (p *pair) want(name, want string) {
	p.t.Helper()
	if got, _ := os.ReadFile(filepath.Join(p.dir, name)); string(got) != want {
		p.t.Errorf("%s has %q, want %q", name, got, want)
	}
}

func (p *pair) start(index int, include string) {
	p.write(fmt.Sprint(index, "/.keep"), "")
	cfg := failover.Config{
		Dir: filepath.Join(p.dir, "shared"), Index: index, Tick: time.Second, Log: slog.New(slog.DiscardHandler),
		Memory: fmt.Sprint(p.dir, "/", index, "/memory"), Included: []string{filepath.Join(p.dir, include)},
		InCharge: func() (bool, error) {
			if p.cutOff[index].Load() {
				return false, os.ErrNotExist
			}
			return int(p.charge.Load()) == index, nil
		},
	}
	var running sync.WaitGroup
	p.t.Cleanup(running.Wait)
	running.Go(func() {
		_ = failover.Run(p.t.Context(), cfg, func(ctx context.Context, term *failover.Term) error {
			if p.terms[index].Store(term); p.terms[1-index].Load() != nil {
				p.t.Error("both agents act")
			}
			<-ctx.Done()
			p.terms[index].Store(nil)
			return nil
		})
	})
	time.Sleep(300 * time.Millisecond)
}

func (p *pair) startBoth() {
	p.start(0, "0/include")
	p.start(1, "1/include")
	p.after(3, 0)
}

// after wants one controller to act after some seconds, or with -1 neither.
func (p *pair) after(seconds, acting int) {
	p.t.Helper()
	time.Sleep(time.Duration(seconds) * time.Second)
	synctest.Wait()
	for index := range p.terms {
		if acts := p.terms[index].Load() != nil; acts != (index == acting) {
			p.t.Fatalf("controller %d acts: %t", index, acts)
		}
	}
}

func TestTheAgentFollowsSlurmWithItsFiles(t *testing.T) {
	withPair(t, func(p *pair) {
		p.write("1/include", "placeholder")
		p.startBoth()
		p.write("0/include", "new nodes")
		p.write("0/memory", "wake 1")
		p.after(6, 0)
		p.want("1/include", "new nodes")

		p.charge.Store(1)
		p.after(4, 1)
		p.want("1/memory", "wake 1")
		p.write("1/memory", "wake 2")
		p.charge.Store(0)
		p.after(4, 0)
		p.want("0/memory", "wake 2")
	})
}

func TestAReturningHostCatchesUpButTheLastToActDoesNot(t *testing.T) {
	withPair(t, func(p *pair) {
		p.write("shared/lease.json", `{"controller":1,"renewal":1,"held":true}`)
		p.write("shared/include", "shared")
		for index, want := range []string{"shared", "own"} {
			own := fmt.Sprint(index, "/include")
			p.write(own, "own")
			cfg := failover.Config{Dir: p.dir + "/shared", Index: index, Tick: time.Second, Included: []string{filepath.Join(p.dir, own)}}
			if err := failover.CatchUp(p.t.Context(), cfg); err != nil {
				p.t.Error(err)
			}
			p.want(own, want)
		}
	})
}

func TestADeadAgentsLeaseRunsOut(t *testing.T) {
	withPair(t, func(p *pair) {
		p.write("shared/lease.json", `{"controller":0,"renewal":1,"held":true}`)
		p.charge.Store(1)
		p.start(1, "1/include")
		p.after(15, -1)
		p.after(8, 1)
	})
}

func TestAnAgentThatIsCutOffStops(t *testing.T) {
	withPair(t, func(p *pair) {
		p.startBoth()
		term := p.terms[0].Load()
		p.cutOff[0].Store(true)
		p.after(5, 0)
		p.after(7, -1)
		if term.Share() == nil {
			t.Error("a term that is over can still vouch for a report")
		}
		p.charge.Store(1)
		p.after(23, 1)
	})
}

func TestASplitBrainNeverHasTwoAgents(t *testing.T) {
	withPair(t, func(p *pair) {
		p.startBoth()
		for beat := range 40 {
			p.charge.Store(int32(beat % 2))
			time.Sleep(time.Duration(beat) * 130 * time.Millisecond)
		}
		p.after(4, 1)
	})
}

func TestARestartForTheConfigIsNoFailover(t *testing.T) {
	withPair(t, func(p *pair) {
		p.startBoth()
		term := p.terms[0].Load()
		p.write("0/include", "new nodes")
		err := term.Restarting(p.t.Context(), func(context.Context) error {
			p.want("shared/include", "new nodes")
			p.charge.Store(1)
			p.after(60, 0)
			p.charge.Store(0)
			return nil
		})
		if p.after(5, 0); err != nil || p.terms[0].Load() != term {
			t.Errorf("the term didn't last; error %v", err)
		}
	})
}

func TestTheStandbyLeavesASharedConfigFolderAlone(t *testing.T) {
	withPair(t, func(p *pair) {
		p.start(0, "0/include")
		p.start(1, "0/include")
		for i := range 30 {
			p.write("0/include", fmt.Sprint(i))
			time.Sleep(time.Duration(i) * 170 * time.Millisecond)
			p.want("0/include", fmt.Sprint(i))
		}
	})
}
