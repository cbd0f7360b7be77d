package wiring

import (
	"time"

	"github.com/nodewake/nodewake/internal/admin/doctor/cloudcheck"
	"github.com/nodewake/nodewake/internal/aws/account"
	"github.com/nodewake/nodewake/internal/aws/fleet"
	"github.com/nodewake/nodewake/internal/aws/queue"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/aws/survey"
	"github.com/nodewake/nodewake/internal/version"
)

// Doctor returns the handler of `nodewake doctor`'s requests.
func (w Wiring) Doctor() *cloudcheck.Examiner {
	s := w.Settings
	tables := store.New(w.AWS, s.Cluster)
	return &cloudcheck.Examiner{
		Settings: s, Release: version.String(), Store: tables, Reports: tables.Reports(s.InstanceARNPrefix), Queue: queue.NewSender(w.AWS, s.QueueURL),
		Fleet: fleet.New(w.AWS, s.Cluster), Account: account.New(w.AWS), Offerings: survey.New(w.AWS).Offerings,
		Now: time.Now, Sleep: sleep,
	}
}
