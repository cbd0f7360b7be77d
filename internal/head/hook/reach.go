package hook

// Reach calls the agent as a hook would, and asks nothing of it.
func Reach(stateDir string) error {
	conn, err := call(stateDir, Call{})
	if err != nil {
		return err
	}
	return conn.Close()
}
