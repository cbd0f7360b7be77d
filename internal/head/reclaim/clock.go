package reclaim

import "time"

// Clock turns the cloud's times into the head node's. A message seems old if it was late, and also if the
// head node's clock is ahead. Only what two separate deliveries agree on is put down to the clock.
type Clock struct {
	heardAt time.Time
	// age is the least that any message of the latest delivery showed, and ageBefore the same for the one before.
	age, ageBefore time.Duration
}

// Hear takes in a message that was sent at a time of the cloud's, and received at a time of the head node's.
func (c *Clock) Hear(sentAt, now time.Time) {
	age := now.Sub(sentAt)
	if now.Sub(c.heardAt).Abs() >= separateDeliveries {
		c.heardAt, c.age, c.ageBefore = now, age, c.age
	}
	c.age = min(c.age, age)
}

// Local is what the head node's clock shows at a time of the cloud's. In doubt it is early.
func (c *Clock) Local(cloud time.Time) time.Time { return cloud.Add(min(c.age, c.ageBefore)) }
