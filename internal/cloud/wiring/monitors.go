package wiring

import (
	"time"

	"github.com/nodewake/nodewake/internal/aws/alarm"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/cloud/monitor"
	"github.com/nodewake/nodewake/internal/cloud/reconcile"
)

func (w Wiring) monitors(tables *store.Store) []reconcile.Monitor {
	return []reconcile.Monitor{&monitor.Monitor{
		Cluster: w.Settings.Cluster, Topic: w.Settings.AlarmTopic,
		Store: tables, Alarms: alarm.New(w.AWS), Metrics: w.Metrics, Now: time.Now, Log: w.Log,
	}}
}
