package hook

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

const socketName = "agent.sock"

// CallVersion is the layout of a Call. An agent lets the job of a newer one go at once.
const CallVersion = 1

// Call is the one line that a hook sends on the agent's socket. One without a
// job only asks the agent to look at the spool now.
//
// The agent answers a prolog with leases: lines that each give the number of
// milliseconds for which it may go on waiting. It hangs up when the job can start.
type Call struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	Job     string    `json:"job,omitempty"`
	Nodes   string    `json:"nodes,omitempty"`
	// WholeNodes says that the job shares its nodes with no other, as --reboot implies.
	WholeNodes bool `json:"whole_nodes,omitempty"`
	// JobEnded, with no job, says that one has left nodewake's nodes.
	JobEnded bool `json:"job_ended,omitempty"`
	// SentAt is when the wait for the first answer began. The site's own prologs run between At and then.
	SentAt time.Time `json:"sent_at,omitzero"`
}

// withSocketPath calls use with a path to the agent's socket that fits the kernel's
// limit of 107 bytes, however long the folder's name is.
func withSocketPath[T any](stateDir string, use func(path string) (T, error)) (T, error) {
	dir, err := os.Open(stateDir)
	if err != nil {
		var none T
		return none, err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketName))
}

// Listen opens the agent's end. Only the folder's owner and group, which is
// SlurmUser's, can connect.
func Listen(stateDir string) (net.Listener, error) {
	return withSocketPath(stateDir, func(path string) (net.Listener, error) {
		_ = os.Remove(path) // Left by an agent that was killed.
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
		if err != nil {
			return nil, fmt.Errorf("listen on %s: %w", filepath.Join(stateDir, socketName), err)
		}
		listener.SetUnlinkOnClose(false) // The path is valid only during this call.
		return listener, os.Chmod(path, 0o660)
	})
}

func call(stateDir string, c Call) (net.Conn, error) {
	conn, err := withSocketPath(stateDir, func(path string) (net.Conn, error) {
		return net.DialTimeout("unix", path, firstAnswer)
	})
	if err != nil {
		return nil, err
	}
	c.Version, c.SentAt = CallVersion, time.Now().UTC()
	_ = conn.SetDeadline(time.Now().Add(firstAnswer))
	if err := json.NewEncoder(conn).Encode(c); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// Reach asks the agent to look at the spool now, and fails if no agent answers.
func Reach(stateDir string) error { return tell(stateDir, Call{}) }

// tell waits for no answer.
func tell(stateDir string, c Call) error {
	conn, err := call(stateDir, c)
	if err != nil {
		return err
	}
	return conn.Close()
}
