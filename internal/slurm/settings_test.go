package slurm_test

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
)

func TestPartitionStates(t *testing.T) {
	got, err := answering(t, "cat testdata/partitions.txt").PartitionStates(t.Context())
	must(t, err)
	same(t, map[string]slurm.PartitionState{"sim": slurm.PartitionUp}, got)
}

func TestPrologRules(t *testing.T) {
	for config, want := range map[string]time.Duration{
		"Prolog                  = (null)\nPrologEpilogTimeout     = 65534": 0,
		"PrologEpilogTimeout     = 90":                                      90 * time.Second,
		"EpilogTimeout = 5\nPrologTimeout = 30\nPrologEpilogTimeout = 90":   30 * time.Second,
	} {
		got, err := answering(t, `echo "$CONFIG"`, "CONFIG="+config).PrologRules(t.Context())
		must(t, err)
		same(t, want, got.Limit)
	}
	for version, want := range map[string]bool{"22.05.8": false, "24.11.5": true} {
		got, err := answering(t, "echo 'SLURM_VERSION           = "+version+"'").PrologRules(t.Context())
		must(t, err)
		same(t, want, got.HelpsInteractive)
	}
}

func TestOnlyALogFileWithInfoLinesIsFollowed(t *testing.T) {
	for config, want := range map[string]string{
		"SlurmctldDebug = info\nSlurmctldLogFile = /var/log/slurmctld.log":  "/var/log/slurmctld.log",
		"SlurmctldDebug = error\nSlurmctldLogFile = /var/log/slurmctld.log": "",
		"SlurmctldDebug = debug\nSlurmctldLogFile = (null)":                 "",
	} {
		got, err := answering(t, `echo "$CONFIG"`, "CONFIG="+config).PrologRules(t.Context())
		must(t, err)
		same(t, want, got.InfoLog)
	}
}

func TestRequeueDelayFollowsSlurmsSettings(t *testing.T) {
	for config, want := range map[string]time.Duration{
		"AuthInfo = (null)":                           121 * time.Second,
		"AuthInfo = socket=/run/munge,cred_expire=30": 31 * time.Second,
		"AuthInfo = cred_expire=30\nSchedulerParameters = bf_continue,requeue_delay=5": 6 * time.Second,
	} {
		got, err := answering(t, `echo "$CONFIG"`, "CONFIG="+config).PrologRules(t.Context())
		must(t, err)
		same(t, want, got.RequeueDelay)
	}
}
