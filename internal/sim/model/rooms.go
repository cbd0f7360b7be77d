package model

import "math/bits"

// rooms finds a node with room without a look at each. It is a binary tree
// whose leaves are the nodes, and whose other entries have the most of each
// resource below them.
type rooms []Resources

func newRooms(nodes int) rooms { return make(rooms, 2<<bits.Len(uint(max(nodes, 1)-1))) }

// set says whether the node has more of anything than before.
func (r rooms) set(node int, room Resources) (grew bool) {
	i := len(r)/2 + node
	grew = !r[i].holds(room)
	for ; i > 0 && r[i] != room; i /= 2 {
		r[i] = room
		other := r[i^1]
		room = Resources{max(room.CPUs, other.CPUs), max(room.MemoryMiB, other.MemoryMiB), max(room.GPUs, other.GPUs)}
	}
	return grew
}

// find returns the first node from a number on that holds need, or -1.
func (r rooms) find(need Resources, from int) int { return r.search(need, from, 1, 0, len(r)/2) }

func (r rooms) search(need Resources, from, entry, first, count int) int {
	switch {
	case first+count <= from || !r[entry].holds(need):
		return -1
	case count == 1:
		return first
	}
	if found := r.search(need, from, 2*entry, first, count/2); found >= 0 {
		return found
	}
	return r.search(need, from, 2*entry+1, first+count/2, count/2)
}
