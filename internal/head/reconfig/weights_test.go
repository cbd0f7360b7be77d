package reconfig

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
)

func TestNewWeightsNeedNoRestartEvenAfterAFailedWrite(t *testing.T) {
	const pools = `{"name": "c", "instance_type": "c7a.large"}, {"name": "m", "instance_type": "m7a.large"`
	r := newRig(t, rendered(t, pools+`}`))
	r.push(pools + `, "hourly_usd": 0.05}`)
	r.failWrites = 1
	r.stepTo(refused, "the disk is full")
	r.stepTo(settled, "")

	if slices.Contains(r.seen, partitionsDown) || !bytes.Equal(r.files[includePath], rendered(t, pools+`, "hourly_usd": 0.05}`)) {
		t.Errorf("the phases were %v, and left the file\n%s", r.seen, r.files[includePath])
	}
	job, err := r.slurm.Submit(model.JobSpec{Request: model.Request{Partition: "p", Nodes: 1, Resources: model.Resources{CPUs: 1}}})
	r.Sleep(time.Second)
	if err != nil || len(job.On) != 1 || job.On[0].Name != "p-m-1" {
		t.Errorf("a job got %+v (%v), want the pool that is now cheaper", job, err)
	}
}
