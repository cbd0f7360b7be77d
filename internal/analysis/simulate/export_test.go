package simulate

// InEveryRound has a replay take no shortcut.
func (in Input) InEveryRound() Input {
	in.everyRound = true
	return in
}
