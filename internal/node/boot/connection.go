package boot

import (
	"context"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodewake/nodewake/internal/aws/fetch"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Connection is an instance's AWS clients. It isn't safe for concurrent use.
type Connection struct {
	Cluster resources.Cluster
	// ARNPrefix is the instance's ARN without its id, and Domain ends AWS's endpoints.
	ARNPrefix, Domain string
	// Config must make its credentials afresh. The SDK goes on using a role's
	// expired ones for minutes if the metadata service misses one call.
	Config func() aws.Config

	cached *clients
}

type clients struct {
	tables *store.Store
	files  *fetch.Client
}

func (c *Connection) clients() *clients {
	if c.cached == nil {
		cfg := c.Config()
		c.cached = &clients{store.New(cfg, c.Cluster), fetch.New(cfg, c.Domain)}
	}
	return c.cached
}

// Reconnect makes the next call use new connections and credentials.
func (c *Connection) Reconnect() {
	c.cached = nil
	http.DefaultClient.CloseIdleConnections() // All fetch clients share these.
}

// Instance reads an instance's record.
func (c *Connection) Instance(ctx context.Context, id lifecycle.InstanceID) (record.Instance, error) {
	return c.clients().tables.Instance(ctx, id)
}

// PutBootReport writes an instance's report over its last one.
func (c *Connection) PutBootReport(ctx context.Context, report record.BootReport, now time.Time) error {
	return c.clients().tables.Reports(c.ARNPrefix).PutBootReport(ctx, report, now)
}

// Object reads a file from S3.
func (c *Connection) Object(ctx context.Context, bucket, key string) ([]byte, error) {
	return c.clients().files.Object(ctx, bucket, key)
}

// Secret reads a secret.
func (c *Connection) Secret(ctx context.Context, id string) (fetch.Secret, error) {
	return c.clients().files.Secret(ctx, id)
}
