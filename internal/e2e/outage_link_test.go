//go:build e2e

package e2e

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// link is the network from the head node and the instances to the cluster's
// stand-ins. The functions and the test's own commands stay clear of its faults.
type link struct {
	// endpoint is where the stand-ins really are.
	endpoint string
	server   *httptest.Server
	cut      atomic.Bool
	refused  atomic.Int64
}

// interpose puts a link in. Calls go out through transport.
func (c *cluster) interpose(transport http.RoundTripper) *link {
	c.t.Helper()
	l := &link{endpoint: c.read("c/run/endpoint")}
	target, err := url.Parse(l.endpoint)
	must(c.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.ModifyResponse = func(r *http.Response) error {
		if l.blocks(r.Request) {
			return io.ErrUnexpectedEOF // A long poll that began before the cut.
		}
		return nil
	}
	l.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.blocks(r) {
			l.refused.Add(1)
			panic(http.ErrAbortHandler)
		}
		// The server closes a body once the reply begins. A proxy that is still reading it would cut that reply short.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
	c.t.Cleanup(func() {
		c.write("c/run/endpoint", l.endpoint)
		l.cut.Store(true)
		l.server.CloseClientConnections()
		l.server.Close()
	})
	c.write("c/run/endpoint", l.server.URL)
	c.killAgent() // It reads the endpoint as it starts.
	return l
}

func (l *link) blocks(r *http.Request) bool {
	return l.cut.Load() && (signedBy(r, resources.HeadNodeRole) || signedBy(r, resources.NodeRole))
}

func signedBy(r *http.Request, role resources.Role) bool {
	return strings.Contains(r.Header.Get("Authorization"), "Credential="+string(role)+"/")
}

// killAgent returns once another has been started.
func (c *cluster) killAgent() {
	c.t.Helper()
	killed := c.pid("agent")
	must(c.t, syscall.Kill(killed, syscall.SIGKILL))
	c.await("a new agent", func() bool { return c.pid("agent") != killed })
}

// emptyTables deletes every item, as an admin's slip or a bad restore would.
func (c *cluster) emptyTables(tables ...resources.Table) (deleted int) {
	c.t.Helper()
	// No role of the stack may do this, so the calls are made as none.
	w := c.wiring("test")
	db := dynamodb.NewFromConfig(w.AWS)
	for _, table := range tables {
		name := aws.String(w.Settings.Cluster.Table(table))
		all, err := db.Scan(c.t.Context(), &dynamodb.ScanInput{TableName: name})
		must(c.t, err)
		for _, item := range all.Items {
			_, err := db.DeleteItem(c.t.Context(), &dynamodb.DeleteItemInput{TableName: name, Key: map[string]types.AttributeValue{table.Key: item[table.Key]}})
			must(c.t, err)
			deleted++
		}
	}
	return deleted
}
