package fakeec2

import "strings"

type reservedCapacity struct {
	ID   string `xml:"capacityReservationId"`
	Type string `xml:"instanceType,omitempty"`
	Zone string `xml:"availabilityZone,omitempty"`
	size int
}

// Reserve makes a capacity reservation for n instances. Until then, every id
// that starts with "cr-" names one that fits any launch.
func (e *EC2) Reserve(id, instanceType, zone string, n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.reserved[id] = reservedCapacity{id, instanceType, zone, n}
}

func (e *EC2) describeCapacityReservations(q query) (reply, *apiError) {
	var list []reservedCapacity
	for _, id := range q.List("CapacityReservationId") {
		if !strings.HasPrefix(id, "cr-") {
			return nil, badRequest("InvalidCapacityReservationId.Malformed", "The capacity reservation ID '"+id+"' is malformed")
		}
		found := e.reserved[id]
		found.ID = id
		list = append(list, found)
	}
	return listOf("capacityReservationSet", list, ""), nil
}

func (s settings) reservation() string {
	return s.Get("CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId")
}

// withinReservation limits a launch to the capacity that its reservation has left.
func (e *EC2) withinReservation(s settings, pool Pool, want int) (int, *apiError) {
	reserved, ok := e.reserved[s.reservation()]
	if !ok {
		return want, nil
	}
	if reserved.Type != pool.Type || reserved.Zone != pool.Zone {
		return 0, badRequest("InvalidParameterValue", "The attributes of Capacity Reservation "+reserved.ID+" do not match those of the instance.")
	}
	room := reserved.size
	for _, i := range e.instances {
		if i.reservedIn == reserved.ID && !i.State.Going() {
			room--
		}
	}
	if room < want && s.Get("CapacityReservationSpecification.CapacityReservationPreference") == "capacity-reservations-only" {
		return max(room, 0), badRequest("ReservationCapacityExceeded", "The requested reservation does not have sufficient compatible and available capacity for this request.")
	}
	return want, nil
}
