//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/nodewake/nodewake/internal/admin/status"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func (c *cluster) awaitWarm(count int) {
	c.t.Helper()
	c.await(fmt.Sprint(count, " warm instances in each pool"), func() bool {
		pools := readJSON[status.Status](c, "status").Partitions[0].Warm
		return len(pools) > 0 && !slices.ContainsFunc(pools, func(w status.WarmPool) bool { return w.Ready != count || w.Warming > 0 })
	})
}

func TestWarmNodesSkipTheOnceOnlySetup(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	script := c.write("setup.sh", fmt.Sprintf("#!/bin/sh\necho \"$NODEWAKE_FIRST_START\" >>%s/\"$NODEWAKE_INSTANCE_ID\".setup\n", c.work))
	policy := func(image string, warm int) string {
		return fmt.Sprintf(`{"partition": "p", "default": true, "image": %q, "setup_script": %q, "pools": [
			{"name": "stop", "instance_type": "c7a.large", "warm_nodes": %d},
			{"name": "hibernate", "instance_type": "c7a.large", "warm_nodes": %[3]d, "warm_mode": "hibernate"}]}`, image, script, warm)
	}
	c.up(policy("ami-0001", 1))
	c.awaitWarm(1)
	for _, pool := range []string{"stop", "hibernate"} {
		l := c.wantOn(c.sbatch("true", "-C"+pool), "c7a.large", lifecycle.OnDemand)
		if runs := c.read(string(l.InstanceID) + ".setup"); !l.Warm || runs != "true\nfalse\n" {
			t.Errorf("%s: warm is %t and the set-up saw the first starts %q, want a warm start that isn't the first", pool, l.Warm, runs)
		}
	}

	c.awaitWarm(1)
	c.fault("no-capacity", "--starts")
	l := c.wantOn(c.sbatch("true", "-wp-stop-2"), "c7a.large", lifecycle.OnDemand)
	if l.Warm || len(l.Attempts) != 2 || !l.Attempts[0].Warm || l.Attempts[0].Error != "InsufficientInstanceCapacity" {
		t.Errorf("warm is %t after the attempts %+v, want a refused start and then a launch", l.Warm, l.Attempts)
	}

	c.run("nodewake", "policy", "push", c.write("new.json", policy("ami-0002", 1)))
	c.await("just two stopped instances, of the new image", func() bool {
		instances := c.instances()
		return len(instances) == 2 && !slices.ContainsFunc(instances, func(i fakeec2.Instance) bool { return i.Image != "ami-0002" || i.State != "stopped" })
	})
	c.run("nodewake", "policy", "push", c.write("none.json", policy("ami-0002", 0)))
	c.awaitQuiet()
}
