package fleet_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
)

func TestImageThatCannotLaunchMakesNoTemplate(t *testing.T) {
	for code, images := range map[string]string{
		"InvalidAMIID.NotFound":    "",
		"InvalidAMIID.Unavailable": "<item><imageState>pending</imageState></item>",
	} {
		s := newStandIn(t, fakeec2.Config{})
		s.wire.answer(fakeec2.DescribeImages, http.StatusOK, "<DescribeImagesResponse><imagesSet>"+images+"</imagesSet></DescribeImagesResponse>")
		failedWith(t, launch(t, s.Fleet, "a", request(1)), record.Misconfigured, code)
		if got := s.ec2.Templates(); len(got) > 0 {
			t.Errorf("%s: made templates %v", code, got)
		}
	}
}

func TestThrottledImageLookupIsLeftToTheReplay(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	s.wire.answer(fakeec2.DescribeImages, http.StatusServiceUnavailable, errorBody("RequestLimitExceeded"))
	if result, err := s.Launch(t.Context(), "a", request(1)); err == nil || len(s.ec2.Templates()) > 0 {
		t.Errorf("got %+v and templates %v, want an error and none", result, s.ec2.Templates())
	}
}

func TestReplayFindsItsInstancesAfterTheImageHasGone(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	first := launchAll(t, s.Fleet, "a", request(2))
	s.ec2.DeregisterImage(request(2).Template.Image)
	sameIDs(t, "replayed", launchAll(t, s.restarted(), "a", request(2)), first)
	failedWith(t, launch(t, s.Fleet, "b", request(1)), record.Misconfigured, "InvalidAMIID.NotFound")
}

func TestDescribeLeavesOutWhatIsTooNewToShow(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{VisibilityLag: time.Minute})
	ids := launchAll(t, s.Fleet, "a", request(2))
	for _, want := range []int{0, 2} {
		if got, err := s.Describe(t.Context(), ids); err != nil || len(got) != want {
			t.Errorf("got %v, %v; want %d instances", got, err, want)
		}
		s.advance(time.Minute)
	}
}

func TestDeleteTemplatesForgivesOnlyOneThatHasGone(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	launchAll(t, s.Fleet, "a", request(1))
	for code, fails := range map[string]bool{"InvalidLaunchTemplateId.NotFound": false, "UnauthorizedOperation": true} {
		s.wire.answer(fakeec2.DeleteLaunchTemplate, http.StatusBadRequest, errorBody(code))
		if err := s.DeleteTemplates(t.Context()); (err != nil) != fails {
			t.Errorf("%s: got error %v, want one = %t", code, err, fails)
		}
	}
}
