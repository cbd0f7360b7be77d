package cloud

import (
	"time"

	"github.com/nodewake/nodewake/internal/aws/alarm"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/control"
	"github.com/nodewake/nodewake/internal/monitor"
)

func (w Wiring) monitors(tables *store.Store) []control.Monitor {
	return []control.Monitor{&monitor.Monitor{
		Cluster: w.Settings.Cluster, Topic: w.Settings.AlarmTopic,
		Store: tables, Alarms: alarm.New(w.AWS), Metrics: w.Metrics, Now: time.Now, Log: w.Log,
	}}
}
