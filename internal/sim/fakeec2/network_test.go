package fakeec2

import (
	"slices"
	"testing"
)

func TestFreedAddressGoesOutNext(t *testing.T) {
	var a addresses
	got := []string{a.take(), a.take()}
	a.free(got[0])
	got = append(got, a.take(), a.take())
	if want := []string{"10.0.0.4", "10.0.0.5", "10.0.0.4", "10.0.0.6"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
