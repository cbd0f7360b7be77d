package record_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/schema/record"
)

func reread[To, From any](t *testing.T, from From) (to To) {
	t.Helper()
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, &to)
	}
	if err != nil {
		t.Fatal(err)
	}
	return to
}

// flagsOnly is a failure as a version that has no causes reads and writes it.
type flagsOnly struct {
	Reason            string    `json:"reason"`
	ForSlurm          string    `json:"for_slurm,omitempty"`
	OfBoot            bool      `json:"of_boot,omitempty"`
	IfRequeueable     bool      `json:"if_requeueable,omitempty"`
	KeepsRequeueDelay bool      `json:"keeps_hold,omitempty"`
	Planned           bool      `json:"planned,omitempty"`
	BrokeAt           time.Time `json:"broke_at,omitzero"`
	ClosesPoolAt      time.Time `json:"closes_pool_at,omitzero"`
	ReopenAt          time.Time `json:"reopen_at,omitzero"`
}

func TestTraitsSurviveAVersionWithoutCauses(t *testing.T) {
	at := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for traits, flags := range map[record.Traits]flagsOnly{
		0:                                      {Planned: true},
		record.Fault:                           {},
		record.Fault | record.CountsForBreaker: {BrokeAt: at},
		record.Fault | record.ClosesPool:       {ClosesPoolAt: at},
		record.Fault | record.UndoneByRegistration: {OfBoot: true},
		record.OnlyIfRequeueable:                   {Planned: true, IfRequeueable: true},
		record.KeepsRequeueDelay:                   {Planned: true, KeepsRequeueDelay: true},
		record.StaysClosed:                         {Planned: true, ReopenAt: at.Add(time.Minute)},
	} {
		flags.Reason, flags.ForSlurm = "why", "short"
		ours := record.Failure{Cause: "from-a-later-version", Traits: traits, Reason: "why", ForSlurm: "short", At: at, ReopenAt: flags.ReopenAt}
		if diff := cmp.Diff(ours, reread[record.Failure](t, ours)); diff != "" {
			t.Errorf("read by this version (-want +got):\n%s", diff)
		}
		if diff := cmp.Diff(flags, reread[flagsOnly](t, ours)); diff != "" {
			t.Errorf("read after a rollback (-want +got):\n%s", diff)
		}
		ours.Cause, ours.At = record.UnnamedCause, ours.AtIf(record.CountsForBreaker|record.ClosesPool)
		if diff := cmp.Diff(ours, reread[record.Failure](t, flags)); diff != "" {
			t.Errorf("written without a cause (-want +got):\n%s", diff)
		}
	}
}

func TestFlagsWithoutAReasonAreNoFailure(t *testing.T) {
	if f := reread[record.Failure](t, flagsOnly{Planned: true}); f != (record.Failure{}) {
		t.Errorf("got %+v, want no failure", f)
	}
}

func TestAnInstancesSentencesBecomeTypes(t *testing.T) {
	type types struct {
		notice record.NoticeType
		orphan record.OrphanKind
	}
	for stored, want := range map[string]types{
		`{"trouble": "is being reclaimed by EC2"}`:         {notice: record.SpotWarning},
		`{"trouble": "was terminated from outside"}`:       {notice: record.TerminatedOutside},
		`{"trouble": "was stopped from outside"}`:          {notice: record.StoppedOutside},
		`{"trouble": "fails EC2's status checks"}`:         {notice: record.Impaired},
		`{"trouble": "is to retire"}`:                      {notice: "is to retire"},
		`{"trouble": "is to retire", "notice": "later"}`:   {notice: "later"},
		`{"reason": "no record or node accounts for it"}`:  {orphan: record.Unaccounted},
		`{"reason": "its launch was recorded without it"}`: {orphan: record.Surplus},
		`{"reason": "idle for 10m"}`:                       {},
	} {
		i := reread[record.Instance](t, json.RawMessage(stored))
		if got := (types{i.Notice, i.Orphan}); got != want {
			t.Errorf("%s: got %+v, want %+v", stored, got, want)
		}
	}
}
