package simulate

// WithoutShortcuts has a replay look at everything after every change.
func (in Input) WithoutShortcuts() Input {
	in.noShortcuts = true
	return in
}

// WithQueueLimit lowers the limit on waiting jobs.
func (in Input) WithQueueLimit(jobs int) Input {
	in.mostWaiting = jobs
	return in
}
