package simulate

// WithoutShortcuts has a replay look at everything after every change.
func (in Input) WithoutShortcuts() Input {
	in.noShortcuts = true
	return in
}
