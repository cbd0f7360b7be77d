package model

import "math/bits"

// rooms is a segment tree that finds a node with free resources without a scan.
// Its leaves are the nodes. Each other entry has the maximum of each resource below it.
type rooms []Resources

func newRooms(nodes int) rooms { return make(rooms, 2<<bits.Len(uint(max(nodes, 1)-1))) }

// set stores what a node has free, and says whether any resource grew.
func (r rooms) set(node int, room Resources) (grew bool) {
	i := len(r)/2 + node
	grew = !r[i].fits(room)
	for ; i > 0 && r[i] != room; i /= 2 {
		r[i] = room
		other := r[i^1]
		room = Resources{max(room.CPUs, other.CPUs), max(room.MemoryMiB, other.MemoryMiB), max(room.GPUs, other.GPUs)}
	}
	return grew
}

// find returns the first node from a number on that fits need, or -1.
func (r rooms) find(need Resources, from int) int { return r.search(need, from, 1, 0, len(r)/2) }

func (r rooms) search(need Resources, from, entry, first, count int) int {
	switch {
	case first+count <= from || !r[entry].fits(need):
		return -1
	case count == 1:
		return first
	}
	if found := r.search(need, from, 2*entry, first, count/2); found >= 0 {
		return found
	}
	return r.search(need, from, 2*entry+1, first+count/2, count/2)
}
