package fleet

import "time"

// SetClock lets a test age what the fleet has cached.
func (f *Fleet) SetClock(now func() time.Time) { f.now = now }

// SetPageSize lets a test page through a handful of instances.
func (f *Fleet) SetPageSize(n int32) { f.pageSize = n }
