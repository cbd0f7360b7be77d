// Package fleet launches, lists, stops, starts and terminates one cluster's EC2 instances.
package fleet

import (
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// Fleet is the EC2 instances of one cluster. It is safe for concurrent use.
type Fleet struct {
	ec2      *ec2.Client
	cluster  resources.Cluster
	pageSize int32
	now      func() time.Time

	mu sync.Mutex
	// templates has the names of the launch templates known to exist.
	templates map[string]bool
	// zones gives a subnet's zone, which never changes.
	zones        map[string]string
	reservations map[string]reservation
	bases        map[baseKey]baseVersion
}

// New returns the cluster's fleet. It makes no call.
func New(cfg aws.Config, cluster resources.Cluster) *Fleet {
	return &Fleet{
		ec2:          ec2.NewFromConfig(cfg, func(o *ec2.Options) { o.Retryer = noRetryOnRefusal{o.Retryer} }),
		cluster:      cluster,
		pageSize:     maxPageSize,
		now:          time.Now,
		templates:    map[string]bool{},
		zones:        map[string]string{},
		reservations: map[string]reservation{},
		bases:        map[baseKey]baseVersion{},
	}
}
