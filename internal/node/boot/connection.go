package boot

import (
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodewake/nodewake/internal/aws/fetch"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// Connection is an instance's AWS clients. It isn't safe for concurrent use.
type Connection struct {
	*store.Store
	store.Reports
	*fetch.Client
	connect func()
}

// Connect makes no call. arnPrefix is the instance's ARN without its id, and domain ends AWS's endpoints.
//
// config must make its credentials afresh. The SDK goes on using a role's
// expired ones for minutes if the metadata service misses one call.
func Connect(cluster resources.Cluster, arnPrefix, domain string, config func() aws.Config) *Connection {
	c := &Connection{}
	c.connect = func() {
		cfg := config()
		c.Store, c.Client = store.New(cfg, cluster), fetch.New(cfg, domain)
		c.Reports = c.Store.Reports(arnPrefix)
	}
	c.connect()
	return c
}

// Reconnect makes the next call use new connections and credentials.
func (c *Connection) Reconnect() {
	http.DefaultClient.CloseIdleConnections() // All fetch clients share these.
	c.connect()
}
