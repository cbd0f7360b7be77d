package live_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gdamore/tcell/v2"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/admin/live"
	"github.com/nodewake/nodewake/internal/aws/alarm"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// account is a cluster's tables and alarms, which count their reads and can fail or hang.
type account struct {
	*model.Store
	mu                sync.Mutex
	scans, alarmReads int
	failure           error
	hangs             bool
}

func newAccount(busyNodes int) *account {
	a := &account{Store: model.NewStore()}
	a.PartitionTable["p"] = record.Partition{Name: "p", Digest: "d"}
	for i := range busyNodes {
		n := record.Node{Name: lifecycle.NodeName(fmt.Sprint("p-n-", i+1)), State: lifecycle.Busy, Slurm: events.NodeState{Partition: "p", Pool: "n"}}
		n.Wake.Wake = "w"
		a.NodeTable[n.Name] = n
	}
	return a
}

func (a *account) AllNodes(ctx context.Context) ([]record.Node, error) {
	a.mu.Lock()
	a.scans++
	failure, hangs := a.failure, a.hangs
	a.mu.Unlock()
	if hangs {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return a.NodeTable.All(), failure
}

func (a *account) List(context.Context, string) ([]alarm.Found, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.alarmReads++
	return []alarm.Found{{State: "OK"}}, nil
}

func (a *account) set(failure error, hangs bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.failure, a.hangs = failure, hangs
}

func (a *account) reads() (scans, alarms int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.scans, a.alarmReads
}

func (a *account) watcher() live.Watcher { return live.Watcher{Cluster: "eda", Store: a, Alarms: a} }

// terminal is tcell's model of one, on a virtual clock. The command line's tests use a real one.
type terminal struct {
	tcell.SimulationScreen
	t     *testing.T
	ended chan error
}

func show(t *testing.T, a *account) terminal {
	term := terminal{tcell.NewSimulationScreen("UTF-8"), t, make(chan error, 1)}
	if err := term.Init(); err != nil {
		t.Fatal(err)
	}
	go func() { term.ended <- a.watcher().Show(t.Context(), term.SimulationScreen) }()
	return term
}

func (term terminal) text() string {
	synctest.Wait()
	width, height := term.Size()
	var shown strings.Builder
	for y := range height {
		for x := range width {
			cell, _, _ := term.Get(x, y) // Unlike GetContents, it reads under the screen's lock.
			shown.WriteString(cell)
		}
		shown.WriteByte('\n')
	}
	return shown.String()
}

func (term terminal) want(parts ...string) {
	term.t.Helper()
	shown := term.text()
	for _, part := range parts {
		if !strings.Contains(shown, part) {
			term.t.Fatalf("the screen lacks %q:\n%s", part, shown)
		}
	}
}

func (term terminal) press(key rune) {
	term.InjectKey(tcell.KeyRune, key, 0)
	synctest.Wait()
}

// docs/operating.md prices these counts.
func TestALargerClusterIsReadLessOften(t *testing.T) {
	for records, want := range map[int]int{1: 120, 500: 60, 5000: 10} {
		synctest.Test(t, func(t *testing.T) {
			a := newAccount(records)
			go func() { _ = a.watcher().Print(t.Context(), io.Discard) }()
			time.Sleep(10*time.Minute - time.Millisecond)
			if scans, alarms := a.reads(); scans != want || alarms != 10 {
				t.Errorf("in 10 minutes %d records were read %d times and the alarms %d, want %d and 10", records, scans, alarms, want)
			}
		})
	}
}

func TestAKeyThatIsHeldDownReadsOnceASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(1)
		term := show(t, a)
		for range 35 {
			term.press('r')
			time.Sleep(100 * time.Millisecond)
		}
		if scans, alarms := a.reads(); scans != 4 || alarms != 4 {
			t.Errorf("got %d scans and %d reads of the alarms, want 4 of each", scans, alarms)
		}
	})
}

func TestAFailedOrHungReadKeepsTheViewAndSaysItsAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(3)
		term := show(t, a)
		time.Sleep(2 * time.Second)
		term.want("Cluster eda, read 2s ago and every 5s", "3 busy", "Waiting: unknown", "all 1 are OK")

		a.set(errors.New("throttled\x1b[2J"), false)
		time.Sleep(10 * time.Second)
		term.want("STALE: 12s old", "throttled [2J", "3 busy")

		a.set(nil, false)
		time.Sleep(4 * time.Second)
		term.want("read 1s ago", "all 1 are OK")

		a.set(nil, true)
		time.Sleep(19 * time.Second)
		term.want("STALE: 20s old. Waiting for AWS", "3 busy")
		time.Sleep(22 * time.Second)
		term.want("STALE: 42s old", "AWS gave no answer in 30s", "3 busy")

		term.press('q')
		select {
		case err := <-term.ended:
			if err != nil {
				t.Error(err)
			}
		default:
			t.Error("q waits for the read that hangs")
		}
	})
}

func TestAFirstReadThatFailsEndsTheWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, denied := newAccount(1), errors.New("denied")
		a.set(denied, false)
		if shown, printed := <-show(t, a).ended, a.watcher().Print(t.Context(), io.Discard); !errors.Is(shown, denied) || !errors.Is(printed, denied) {
			t.Errorf("got %v and %v", shown, printed)
		}
	})
}

func TestAnySizeOfScreenShowsWhatFits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(30)
		a.AgentRecord = record.Agent{Meta: record.Meta{Version: 1}, SeenAt: time.Now(), Config: events.ConfigState{Error: strings.Repeat("長", 90) + " last-word"}}
		term := show(t, a)
		term.want("last-word")
		a.set(errors.New(strings.Repeat("down ", 100)), false)
		time.Sleep(6 * time.Second)
		for _, width := range []int{1, 5, 12, 13, 40, 300} {
			for _, height := range []int{1, 2, 7, 8, 100} {
				term.SetSize(width, height)
				for _, key := range "Gllj khbg" {
					term.press(key)
				}
				term.want("STALE"[:min(width, 5)])
			}
		}
		term.SetSize(40, 7)
		term.press('G')
		term.want("p-n-30 ")
	})
}

func TestAShortageLeavesRoomForTheNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, ledger, until := newAccount(1), record.Ledger{Partition: "p"}, time.Now().Add(time.Hour)
		for i := range 30 {
			zone := fmt.Sprint("zone-", i)
			ledger.CoolDowns = append(ledger.CoolDowns, record.CoolDown{Zone: zone, Cause: "InsufficientInstanceCapacity", Until: until})
			ledger.SpotRisks = append(ledger.SpotRisks, record.SpotRisk{Zone: zone, LastUntil: until})
		}
		a.LedgerTable["p"] = ledger
		show(t, a).want("Partition p has 30 cool-downs: InsufficientInstanceCapacity  ", "spot last in 30 pairs", "p-n-1 ")
	})
}

func TestPrintedReadingsTellOfAFailureAndEndWithTheirReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(3)
		reader, writer := io.Pipe()
		ended := make(chan error)
		go func() { ended <- a.watcher().Print(t.Context(), writer) }()
		next := func() string {
			page := make([]byte, 4096)
			n, _ := reader.Read(page)
			return string(page[:n])
		}
		if page := next(); !strings.Contains(page, "Nodes:   3 busy\n") {
			t.Errorf("got %q", page)
		}
		a.set(errors.New("down\x1b[2J"), false)
		if page := next(); !strings.Contains(page, "is 5s old: down\uFFFD[2J\n") || strings.Contains(page, "busy") {
			t.Errorf("got %q", page)
		}
		_ = reader.Close()
		if err := <-ended; !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v", err)
		}
	})
}

// BenchmarkFirstView is from the records of 10,000 busy nodes to the drawn screen.
func BenchmarkFirstView(b *testing.B) {
	a := newAccount(10000)
	for b.Loop() {
		screen := &quitter{SimulationScreen: tcell.NewSimulationScreen("UTF-8")}
		if err := errors.Join(screen.Init(), a.watcher().Show(b.Context(), screen)); err != nil {
			b.Fatal(err)
		}
	}
}

// quitter presses q once the nodes are drawn.
type quitter struct{ tcell.SimulationScreen }

func (q *quitter) Show() {
	if first, _, _ := q.Get(0, 1); first == "N" {
		q.InjectKey(tcell.KeyRune, 'q', 0)
	}
}
