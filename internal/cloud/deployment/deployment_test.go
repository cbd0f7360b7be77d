package deployment_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/cloud/deployment"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// The handler has no store or fleet here, so none of these may touch one.
// internal/e2e drives the requests that do.
func TestRequestsThatAreNotAboutThisCluster(t *testing.T) {
	for _, c := range []struct {
		story              string
		request            deployment.RequestType
		physical, property string
		status, reason     string
	}{
		{"the rollback of a create that was given up", deployment.Delete, "generated", `{"cluster":"new"}`, "SUCCESS", ""},
		{"a renaming", deployment.Update, "nodewake-old", `{"cluster":"new"}`, "FAILED", "can't become cluster new"},
		{"its rollback", deployment.Update, "nodewake-old", `{"cluster":"old"}`, "SUCCESS", ""},
		{"another cluster's teardown", deployment.Delete, "nodewake-old", `{"cluster":"old"}`, "FAILED", "this function serves new"},
		{"a property that is no JSON", deployment.Create, "", "", "FAILED", "read the Deployment property"},
	} {
		var answers []deployment.Answer
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var answer deployment.Answer
			_ = json.NewDecoder(r.Body).Decode(&answer)
			if answers = append(answers, answer); len(answers) == 1 {
				w.WriteHeader(http.StatusServiceUnavailable) // It has to be sent again.
			}
		}))
		h := deployment.Handler{Cluster: "new", Log: slog.New(slog.DiscardHandler), Sleep: func(context.Context, time.Duration) error { return nil }}
		err := h.Handle(t.Context(), deployment.Event{
			Reference: deployment.Reference{PhysicalResourceID: c.physical}, RequestType: c.request, ResponseURL: server.URL,
			ResourceProperties: map[string]string{resources.DeploymentProperty: c.property},
		})
		server.Close()
		if err != nil || len(answers) != 2 || answers[1].Status != c.status || !strings.Contains(answers[1].Reason, c.reason) || answers[1].PhysicalResourceID == "" {
			t.Errorf("%s: %v and %+v, want %s with %q", c.story, err, answers, c.status, c.reason)
		}
	}
}
