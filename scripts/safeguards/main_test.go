package main

import "testing"

// The simulations take minutes, so CI checks only that the source hasn't moved on from the patches.
func TestEveryPatchApplies(t *testing.T) {
	for _, s := range safeguards() {
		if _, err := s.writeOverlay("../..", t.TempDir()); err != nil {
			t.Errorf("%s: %v", s.name, err)
		}
	}
}

func TestAPatchThatNoLongerAppliesFails(t *testing.T) {
	stale := safeguard{patches: []patch{{"plan/plan.go", "no such text", ""}}}
	if _, err := stale.writeOverlay("../..", t.TempDir()); err == nil {
		t.Error("it was taken")
	}
}
