package fleet_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/sim/fakeec2"
)

func TestTerminateNothingMakesNoCall(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	ended, err := s.Terminate(t.Context(), nil)
	if len(ended) != 0 || err != nil || len(s.wire.calls) != 0 {
		t.Errorf("got %v, %v after calls %v", ended, err, s.wire.calls)
	}
}

func TestProtectedInstanceKeepsNoOtherAlive(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	ids := launchAll(t, s.Fleet, "a", everywhere(9))
	s.ec2.Protect(ids[3])
	ended, err := s.Terminate(t.Context(), ids)
	if err == nil || !strings.Contains(err.Error(), "terminating "+string(ids[3])+":") {
		t.Errorf("got error %v, want one that names %s", err, ids[3])
	}
	sameIDs(t, "ended", idsOf(ended), slices.Concat(ids[:3], ids[4:]))
	sameIDs(t, "alive", alive(t, s.Fleet), ids[3:4])
}

func TestInstanceThatOnlyTerminateCannotSeeIsNoError(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	ids := launchAll(t, s.Fleet, "a", everywhere(4))
	s.wire.intercept = func(call url.Values) *http.Response {
		if is(call, fakeec2.TerminateInstances) && strings.Contains(call.Encode(), string(ids[0])) {
			return response(http.StatusBadRequest, errorBody("InvalidInstanceID.NotFound"))
		}
		return nil
	}
	ended, err := s.Terminate(t.Context(), ids)
	must(t, err)
	sameIDs(t, "ended", idsOf(ended), ids[1:])
}

func TestInstanceThatIsNotVisibleYetIsNotReportedGone(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{VisibilityLag: time.Minute})
	ids := launchAll(t, s.Fleet, "a", everywhere(1))
	ended, err := s.Terminate(t.Context(), ids)
	must(t, err)
	sameIDs(t, "ended at once", idsOf(ended), nil)
	s.advance(time.Minute)
	ended, err = s.Terminate(t.Context(), ids)
	must(t, err)
	sameIDs(t, "ended later", idsOf(ended), ids)
}

func TestNothingIsTerminatedUnchecked(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	ids := launchAll(t, s.Fleet, "a", everywhere(1))
	s.ec2.Throttle(fakeec2.DescribeInstances)
	if _, err := s.Terminate(t.Context(), ids); err == nil {
		t.Error("a failed check of the tags gave no error")
	}
	// A filter that isn't honoured must not be enough either.
	s.wire.answer(fakeec2.DescribeInstances, http.StatusOK, listing(ids[0], "other", "running", ""))
	_, err := s.Terminate(t.Context(), ids)
	must(t, err)
	if calls := s.wire.sent(fakeec2.TerminateInstances); len(calls) != 0 {
		t.Errorf("sent %v", calls)
	}
}

func TestDeniedRoleIsNotAskedForEachInstance(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	ids := launchAll(t, s.Fleet, "a", everywhere(300))
	s.ec2.Deny(fakeec2.TerminateInstances)
	_, err := s.Terminate(t.Context(), ids)
	if err == nil || !strings.Contains(err.Error(), "UnauthorizedOperation") {
		t.Errorf("got error %v, want the denial", err)
	}
	if n := len(s.wire.sent(fakeec2.TerminateInstances)); n > 50 {
		t.Errorf("made %d calls", n)
	}
}

func TestThrottledBatchKeepsTheSightingsOfTheOthers(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	ids := launchAll(t, s.Fleet, "a", everywhere(1000))
	s.advance(time.Minute)
	ids = append(ids, launchAll(t, s.Fleet, "b", everywhere(100))...)

	// The first batch empties EC2's bucket of terminations.
	ended, err := s.Terminate(t.Context(), ids)
	if err == nil || !strings.Contains(err.Error(), "RequestLimitExceeded") {
		t.Errorf("got error %v, want the throttling", err)
	}
	if n := len(s.wire.sent(fakeec2.TerminateInstances)); n != 2 || !slices.Equal(idsOf(ended), ids[:1000]) {
		t.Fatalf("ended %d in %d calls, want the first 1000 in 2", len(ended), n)
	}
	s.advance(5 * time.Second)
	_, err = s.Terminate(t.Context(), ids[1000:])
	must(t, err)
	sameIDs(t, "alive", alive(t, s.Fleet), nil)
}
