package hook

import (
	"bufio"
	"os/exec"
	"strconv"
	"time"
)

// firstAnswer is how long an agent that has hung can delay a job.
const firstAnswer = time.Second

// prolog runs the site's own prologs first, each of which can still refuse the job.
func (h *hook) prolog(c Call) int {
	for _, program := range h.sitePrologs {
		if status := h.runSite("prolog", exec.Command(program)); status != 0 {
			return status
		}
	}
	waitForNodes(h.stateDir, c)
	return 0
}

// waitForNodes returns when the agent hangs up, or its lease runs out. Slurm
// starts a batch job as soon as its prolog ends, but otherwise looks only every
// 30 s. A failed prolog would requeue the job, so nothing here is an error.
func waitForNodes(stateDir string, c Call) {
	conn, err := call(stateDir, c)
	if err != nil {
		return
	}
	defer conn.Close()
	for leases := bufio.NewScanner(conn); leases.Scan(); {
		ms, err := strconv.Atoi(leases.Text())
		if err != nil || conn.SetDeadline(time.Now().Add(time.Duration(ms)*time.Millisecond)) != nil {
			return
		}
	}
}
