package boot

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
)

func TestBootOutlastsAnOutageOfTheMetadataService(t *testing.T) {
	var calls atomic.Int32
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		switch {
		case calls.Add(1) <= 3:
			w.WriteHeader(http.StatusServiceUnavailable)
		case strings.HasSuffix(r.URL.Path, "/document"):
			fmt.Fprint(w, `{"instanceId": "i-1"}`)
		default:
			fmt.Fprint(w, "aws")
		}
	}))
	defer standIn.Close()
	client := imds.New(imds.Options{
		Endpoint: standIn.URL, ClientEnableState: imds.ClientEnabled, EnableFallback: aws.FalseTernary, Retryer: aws.NopRetryer{},
	})
	self, err := awaitIdentity(t.Context(), client, slog.New(slog.DiscardHandler))
	if err != nil || self.InstanceID != "i-1" || self.awsPartition != "aws" {
		t.Errorf("got %+v, %v", self, err)
	}
}
