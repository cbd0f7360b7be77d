package push_test

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/admin/push"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

func aMinute() push.Wait { return push.Wait{Timeout: time.Minute} }

func TestPushStoresAllOrNone(t *testing.T) {
	s := newTables(t, item("old", `,"default":true`))
	docs, err := policy.Read(catalog.Builtin(), policy.File{Data: []byte("[" + item("a", "").Text + "," + item("b", `,"default":true`).Text + "]")})
	must(t, err)
	wantError(t, push.Push(t.Context(), s, docs), "Nothing was stored")
	s.RegionRecord.Architectures = []catalog.Arch{catalog.ARM}
	wantError(t, push.Push(t.Context(), s, docs[:1]), "no image")
	if s.writes > 0 {
		t.Errorf("refused pushes stored %v", s.PolicyTable)
	}
	s.RegionRecord, s.loseReply = record.Region{}, true
	if err := push.Push(t.Context(), s, docs[:1]); err != nil || s.PolicyTable["a"].Origin.Source != record.ByStack || s.writes != 1 {
		t.Errorf("%d writes stored %v, error %v", s.writes, s.PolicyTable, err)
	}
}

// The stack is slow here, so most pushes find an item that it hasn't read yet.
func TestNoStoredPushMissesTheHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTables(t, nodes(100))
		results := make([]error, 20)
		var all sync.WaitGroup
		for i := range results {
			all.Go(func() {
				time.Sleep(time.Duration(i/2) * time.Second)
				c, errRead := push.Read(t.Context(), s, []string{"p"}, aMinute())
				change, errPut := c.Put(nodes(i + 1))
				time.Sleep(time.Millisecond)
				results[i] = errors.Join(errRead, errPut, change.Store(t.Context(), s))
			})
		}
		for range 25 {
			time.Sleep(2 * time.Second)
			s.accept()
		}
		all.Wait()
		for i, err := range results {
			kept := slices.ContainsFunc(s.Revisions, func(r record.Revision) bool { return r.Text == nodes(i+1).Text })
			if kept != (err == nil) || err != nil && !errors.Is(err, push.ErrRaced) {
				t.Errorf("push %d: error %v; in the history: %t", i, err, kept)
			}
		}
		if stored := len(s.Revisions) - 1; stored < 2 || stored == len(results) {
			t.Errorf("%d pushes were stored, want several winners and some losers", stored)
		}
	})
}

func TestPushGivesUpOnAStackThatDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTables(t, nodes(1))
		s.stores(s.read().Delete("p"))
		var told []string
		_, err := push.Read(t.Context(), s, []string{"p"}, push.Wait{Timeout: time.Minute, Slow: func(what string) { told = append(told, what) }})
		if wantError(t, err, "earlier change of partition p, which this one would overwrite"); len(told) != 1 {
			t.Errorf("the wait was told as %q", told)
		}
		_, err = push.Read(t.Context(), s, []string{"another"}, aMinute())
		must(t, err)
	})
}

func TestAwaitSaysWhatBecameOfAChange(t *testing.T) {
	for want, then := range map[string]func(*tables){
		"<nil>":                           func(s *tables) { s.accept(); s.report(applies) },
		"waiting for the stack to accept": func(s *tables) { s.report(applies) },
		push.ErrNoAgent.Error():           (*tables).accept,
		"after 1m0s still waiting for the agent on the head node to apply it; `": func(s *tables) { s.report(applies); s.accept() },
		"it has been silent since": func(s *tables) { s.report(applies); s.accept(); time.Sleep(time.Hour) },
		"can't apply it: name clash": func(s *tables) {
			s.accept()
			s.report(func(v events.ConfigVersion) events.ConfigState {
				return events.ConfigState{Refused: v, Error: "name clash"}
			})
		},
		"rejected partition p":                              func(s *tables) { s.RegionRecord.Architectures = []catalog.Arch{catalog.ARM}; s.accept() },
		"replaced this change before the stack read it":     func(s *tables) { s.putRaw(nodes(3)); s.accept() },
		`became revision 2, but revision 3, by "raw item",`: func(s *tables) { s.accept(); s.putRaw(nodes(3)); s.accept() },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newTables(t, nodes(1))
			change := s.stores(s.read().Put(nodes(2)))
			then(s)
			_, err := change.Await(t.Context(), s, aMinute())
			wantError(t, err, want)
		})
	}
}

func TestAwaitTellsOnlyOfItsOwnLingeringNodes(t *testing.T) {
	s := newTables(t, nodes(2), item("q", ""))
	for _, c := range []struct {
		next record.PushedPolicy
		want string
	}{{nodes(1), "p-2 has a job"}, {item("q", `,"idle_timeout":"1m"`), ""}} {
		change := s.stores(s.read().Put(c.next))
		s.accept()
		s.report(func(v events.ConfigVersion) events.ConfigState {
			return events.ConfigState{Applied: v, Lingering: "p-2 has a job"}
		})
		if lingering, err := change.Await(t.Context(), s, aMinute()); err != nil || lingering != c.want {
			t.Errorf("%s: %+v and %v, want %q", c.next.Partition, lingering, err, c.want)
		}
	}
}

func TestResizeHoldsThroughALaterChangeThatKeepsIt(t *testing.T) {
	for later, want := range map[string]string{`,"static_nodes":2,"idle_timeout":"1m"`: "<nil>", `,"static_nodes":3`: "has replaced it"} {
		s := newTables(t, item("p", ""))
		change := s.stores(s.read().Resize(s.Revisions[0], item("p", `,"static_nodes":2`).Text, "c7a-large", 0, 2))
		s.accept()
		s.stores(s.read().Put(item("p", later)))
		s.accept()
		s.report(applies)
		_, err := change.Await(t.Context(), s, aMinute())
		wantError(t, err, want)
	}
}

func TestSamePolicyIsNotWrittenAgain(t *testing.T) {
	s := newTables(t, record.PushedPolicy{Partition: "p", Text: "partition: p # by hand\npools: [c7a.large]"})
	if s.stores(s.read().Put(item("p", ""))); s.writes > 0 {
		t.Errorf("stored %v", s.PolicyTable)
	}
}

func TestPreviousVersion(t *testing.T) {
	s := newTables(t, nodes(1))
	wantPrevious := func(when string, want int) {
		t.Helper()
		s.accept()
		if got, err := s.read().Previous(t.Context(), s, "p"); err != nil || got.Number != want {
			t.Errorf("%s: revision %d and %v, want %d", when, got.Number, err, want)
		}
	}
	_, err := s.read().Previous(t.Context(), s, "p")
	wantError(t, err, "no other policy")
	s.putRaw(nodes(2))
	wantPrevious("after a change", 1)
	s.putRaw(nodes(-1))
	wantPrevious("after a rejected item", 2)
	if current, err := s.read().Current(t.Context(), s, "p"); err != nil || current.Text != nodes(2).Text {
		t.Errorf("in force beside a rejected item: %+v, error %v", current, err)
	}
	s.stores(s.read().Delete("p"))
	wantPrevious("after a deletion", 2)
	_, err = s.read().Current(t.Context(), s, "p")
	wantError(t, err, "deleted in revision 3")
	s.stores(s.read().Restore(s.Revisions[1]))
	wantPrevious("after that was undone", 1)

	for number, want := range map[int]string{3: "is a deletion", 5: "no revision 5", 0: "no revision 0", -1: "no revision -1"} {
		_, err := s.read().Version(t.Context(), s, "p", number)
		wantError(t, err, want)
	}
}

func TestResizeIsRememberedUntilAFileReplacesIt(t *testing.T) {
	s := newTables(t, nodes(1))
	wantResized := func(want ...string) {
		t.Helper()
		s.accept()
		if got, err := s.read().Resized(t.Context(), s, []string{"p", "new"}); err != nil || !slices.Equal(got["p"], want) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
	s.stores(s.read().Resize(s.Revisions[0], nodes(2).Text, "b", 0, 1))
	wantResized("b")
	s.stores(s.read().Resize(s.Revisions[1], nodes(3).Text, "a", 0, 1))
	wantResized("a", "b")
	s.stores(s.read().Put(nodes(4)))
	wantResized()
	s.stores(s.read().Restore(s.Revisions[1]))
	wantResized("b")
}
