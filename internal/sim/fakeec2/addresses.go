package fakeec2

import "net/netip"

// addresses hands out private addresses. The one freed last goes out first,
// which is the worst case for code that takes an address for an identity.
type addresses struct {
	last  netip.Addr
	freed []string
}

func (a *addresses) take() string {
	if n := len(a.freed); n > 0 {
		address := a.freed[n-1]
		a.freed = a.freed[:n-1]
		return address
	}
	if !a.last.IsValid() {
		// A VPC keeps its first four addresses for itself.
		a.last = netip.AddrFrom4([4]byte{10, 0, 0, 3})
	}
	a.last = a.last.Next()
	return a.last.String()
}

func (a *addresses) free(address string) { a.freed = append(a.freed, address) }
