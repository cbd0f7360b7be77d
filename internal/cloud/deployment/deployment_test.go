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

	"github.com/aws/aws-lambda-go/cfn"

	"github.com/nodewake/nodewake/internal/cloud/deployment"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// The handler has no store or fleet here, so none of these may touch one.
// internal/e2e drives the requests that do.
func TestRequestsThatAreNotAboutThisCluster(t *testing.T) {
	for _, c := range []struct {
		story              string
		request            cfn.RequestType
		physical, property string
		status, reason     string
	}{
		{"the rollback of a create that was given up", cfn.RequestDelete, "generated", `{"cluster":"new"}`, "SUCCESS", ""},
		{"a renaming", cfn.RequestUpdate, "nodewake-old", `{"cluster":"new"}`, "FAILED", "can't become cluster new"},
		{"its rollback", cfn.RequestUpdate, "nodewake-old", `{"cluster":"old"}`, "SUCCESS", ""},
		{"another cluster's teardown", cfn.RequestDelete, "nodewake-old", `{"cluster":"old"}`, "FAILED", "this function serves new"},
		{"a property that is no JSON", cfn.RequestCreate, "", "", "FAILED", "read the Deployment property"},
	} {
		var answers []cfn.Response
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var answer cfn.Response
			_ = json.NewDecoder(r.Body).Decode(&answer)
			if answers = append(answers, answer); len(answers) == 1 {
				w.WriteHeader(http.StatusServiceUnavailable) // It has to be sent again.
			}
		}))
		h := deployment.Handler{Cluster: "new", Log: slog.New(slog.DiscardHandler), Sleep: func(context.Context, time.Duration) error { return nil }}
		err := h.Handle(t.Context(), cfn.Event{
			PhysicalResourceID: c.physical, RequestType: c.request, ResponseURL: server.URL,
			ResourceProperties: map[string]any{resources.DeploymentProperty: c.property},
		})
		server.Close()
		if err != nil || len(answers) != 2 || string(answers[1].Status) != c.status || !strings.Contains(answers[1].Reason, c.reason) || answers[1].PhysicalResourceID == "" {
			t.Errorf("%s: %v and %+v, want %s with %q", c.story, err, answers, c.status, c.reason)
		}
	}
}
