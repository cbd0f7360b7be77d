package record

import "errors"

// ErrNotYet says that EC2 refused a call only because the instance isn't ready
// for it. That is expected of a new instance, and the same call will work later.
var ErrNotYet = errors.New("the instance isn't ready yet")
