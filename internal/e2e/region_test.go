//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/fakeec2"
)

func TestTypeNewerThanTheCatalogueRunsAJob(t *testing.T) {
	c := startCluster(t, fourCores)
	newer := fakeec2.MadeUpType().Name
	policy := func(fields string) string {
		return c.write("new.json", `{"partition": "new", "pools": ["`+newer+`"], `+fields+`}`)
	}

	_, stderr, exit := c.try("nodewake", "policy", "push", policy(`"subnets": ["`+fakeec2.Subnets()[2]+`"]`))
	if want := newer + " isn't offered in us-east-1c"; exit != 1 || !strings.Contains(stderr, want) {
		t.Errorf("in a zone that lacks the type: exit status %d and %q, want 1 and %q", exit, stderr, want)
	}

	c.run("nodewake", "policy", "push", policy(`"image": "ami-0123456789abcdef0", "tags": {"team": "dv"}`))
	c.wantCompleted(c.sbatch("true", "-pnew", "--cpus-per-task=3"))
	got := c.instances()
	if len(got) != 1 || got[0].Type != newer || got[0].Image != "ami-0123456789abcdef0" || got[0].Tags["team"] != "dv" {
		t.Errorf("got instances %+v, want one %s with the policy's image and tag", got, newer)
	}
}
