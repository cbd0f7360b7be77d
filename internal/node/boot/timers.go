package boot

import "time"

// The watchdog's timers.
const (
	// looksPerTimeout and longestLookPause set the pause between two looks. Each look
	// of an idle node is a call to the controller, and there may be thousands of nodes.
	looksPerTimeout  = 10
	longestLookPause = 5 * time.Minute
	// answerWithin limits one try to reach the controllers. Slurm's client
	// tries each of them for MessageTimeout, which is 10 s by default.
	answerWithin = 90 * time.Second
	// dialWithin limits one connection to one controller.
	dialWithin = 10 * time.Second
	// longestBoot is the most that a policy's boot_timeout can be.
	longestBoot = 18 * time.Hour
)

// The looks at whether slurmctld still knows of the node's registration.
const (
	// The pause doubles between these two, for as long as the answer stays the same.
	firstRegistrationLook, longestRegistrationLook = 5 * time.Second, time.Minute
	// portLookPause is for an image without sinfo. slurmctld may log each look as an empty message.
	portLookPause = 20 * time.Second
	// registrationSavedWithin outlasts slurmctld's regular save, which comes every 5 minutes.
	registrationSavedWithin = 6 * time.Minute
)
