package signs

import "time"

// answerWithin is the longest that a folder on a network can hold the agent up.
const answerWithin = 500 * time.Millisecond
