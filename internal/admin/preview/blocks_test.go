package preview_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/shared/policy"
)

func TestLeavingACapacityBlockIsPointedOut(t *testing.T) {
	pool := func(purchase policy.Purchase, id string) []policy.Partition {
		return []policy.Partition{read(t, "p", fmt.Sprintf(`"pools": [{"instance_type": "c7a.large", "purchase": %q, "capacity_reservation": %q}]`, purchase, id))}
	}
	for purchase, want := range map[policy.Purchase]bool{policy.CapacityBlock: true, policy.OnDemand: false} {
		summary := compare(pool(purchase, "cr-01"), pool(purchase, "cr-02"))
		shown := summary.Text()
		if asks := len(summary.Risks()) > 0; asks != want {
			t.Errorf("for %s, the risks are %q", purchase, summary.Risks())
		}
		if strings.Contains(shown, "This drains all its nodes in Capacity Block cr-01 at once") != want {
			t.Errorf("for %s, the plan is:\n%s", purchase, shown)
		}
	}
}
