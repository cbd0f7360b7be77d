package policy

// Allocation is who chooses among a pool's type and its alternatives, and by what.
type Allocation string

// The allocations. With InOrder nodewake asks for one type at a time. The others are
// EC2's strategies, which choose among all the types of one call.
const (
	InOrder                Allocation = "in-order"
	LowestPrice            Allocation = "lowest-price"
	CapacityOptimized      Allocation = "capacity-optimized"
	PriceCapacityOptimized Allocation = "price-capacity-optimized"
)

// LetsEC2Choose is false for InOrder, and for the zero value, which means the same.
func (a Allocation) LetsEC2Choose() bool { return a != "" && a != InOrder }
