package boot

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

func TestReconnectTakesNewCredentialsAndConnections(t *testing.T) {
	var issued atomic.Int32
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		if !strings.HasSuffix(r.URL.Path, "/role") {
			fmt.Fprint(w, "role")
			return
		}
		fmt.Fprintf(w, `{"Code": "Success", "AccessKeyId": "key%d", "SecretAccessKey": "dummy", "Expiration": %q}`,
			issued.Add(1), time.Now().Add(time.Hour).Format(time.RFC3339))
	}))
	defer metadata.Close()
	keys, ports := make(chan string, 6), make(chan string, 6)
	services := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		keys <- regexp.MustCompile(`key\d`).FindString(r.Header.Get("Authorization"))
		ports <- r.RemoteAddr
		fmt.Fprint(w, "{}")
	}))
	defer services.Close()
	t.Setenv(metadataVariable, metadata.URL)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "false")
	t.Setenv("AWS_ENDPOINT_URL", services.URL)

	c := Connect("eda", "", "invalid", func() aws.Config { return roleConfig("eu-west-1") })
	used := map[string]bool{}
	for _, want := range []string{"key1", "key2"} {
		_, tableErr := c.Instance(t.Context(), "i-1")
		_, fileErr := c.Object(t.Context(), "site", "setup.sh")
		if tableErr != nil || fileErr != nil {
			t.Fatal(tableErr, fileErr)
		}
		for range 2 {
			key, port := <-keys, <-ports
			if key != want || used[port] {
				t.Errorf("a call from %s, after calls from %v, had %s; want %s", port, used, key, want)
			}
			used[port] = true
		}
		c.Reconnect()
	}
}
