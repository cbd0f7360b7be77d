package policy_test

import (
	"strings"
	"testing"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

func TestMistakesAreRefusedUntilAPolicyIsAccepted(t *testing.T) {
	for fields, want := range map[string]string{
		`pools: [c7a.large, m7a.large, r7a.large], capacity_reservation: cr-0abc`: "cr-0abc holds one instance type, so it can't serve both m7a.large and c7a.large",
		`pools: c7a.large, startup_slo: {percentile: 0.9}`:                        "only 0.9% of starts to be within the target; give a percentage above 1, such as 90",
		`pools: c7a.large, startup_slo: {percentile: 0.999}`:                      "such as 99.9",
		`pools: c7a.large, startup_slo: {percentile: 1}`:                          "such as 90",
		`pools: "c7a.*", features: [M7a.large]`:                                   `"M7a.large" names another instance type`,
		`pools: [{instance_type: c7a.large, features: m7a.large}]`:                "could land on c7a.large",
	} {
		text := "---\n{partition: p, " + fields + "}"
		for _, name := range []string{"p.yaml", "policy", ""} {
			if _, err := read(name, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("%s in the file %q: got %v, want one problem that says %q", fields, name, err, want)
			}
		}
		if _, err := policy.ReadAccepted(catalog.Builtin(), policy.Item(text)); err != nil {
			t.Errorf("%s no longer opens once accepted: %v", fields, err)
		}
	}
}

func TestWhatResemblesAMistakeIsValid(t *testing.T) {
	for _, fields := range []string{
		`capacity_reservation: cr-0abc, pools: [c7a.large, {name: more, instance_type: c7a.large}]`,
		`capacity_reservation: cr-0abc, pools: [m7a.large, {instance_type: c7a.large, alternatives: m7a.large}]`,
		`capacity_reservation: "arn:aws:resource-groups:us-east-1:111122223333:group/g", pools: [c7a.large, m7a.large]`,
		`startup_slo: {percentile: 1.5}, features: [c7a.large, v1.large], pools: c7a.large`,
	} {
		mustRead(t, "p.yaml", "{partition: p, "+fields+"}")
	}
}
