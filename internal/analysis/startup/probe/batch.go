package probe

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Batch submits and cancels the jobs of one probe. They share a name that no other job has.
type Batch struct {
	slurm.Client
	name string
	env  []string
}

// NewBatch runs Slurm's commands with env. It keeps only the SBATCH_ variables that a site may require, since
// the others could make the job an array or change its nodes.
func NewBatch(env []string) Batch {
	kept := slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		switch family, _, _ := strings.Cut(name, "_"); family {
		case "SBATCH":
			return !slices.Contains([]string{"SBATCH_ACCOUNT", "SBATCH_QOS", "SBATCH_WCKEY", "SBATCH_TIMELIMIT"}, name)
		case "SCANCEL", "AWS": // A job gets the environment, and needs no credentials.
			return true
		}
		return name == "SLURM_CLUSTERS"
	})
	return Batch{slurm.New(env), "nodewake-probe-" + strings.ToLower(rand.Text()[:12]), kept}
}

// Submit gives a node a job that ends at once. It is a batch job, as most real jobs are.
func (b Batch) Submit(partition string, node lifecycle.NodeName) (slurm.JobKey, error) {
	out, err := b.run("sbatch", "--parsable", "--job-name="+b.name, "--partition="+partition, "--nodelist="+string(node),
		"--nodes=1", "--ntasks=1", "--no-requeue", "--chdir=/", "--output=/dev/null", "--wrap=true")
	if err != nil {
		return "", err
	}
	id, _, _ := strings.Cut(strings.TrimSpace(out), ";")
	if _, err := strconv.ParseUint(id, 10, 32); err != nil {
		return "", fmt.Errorf("sbatch answered %.200q, which is no job id", out)
	}
	return slurm.JobKey(id), nil
}

// Cancel cancels by name, and so also finds a job whose id sbatch never printed.
func (b Batch) Cancel() error {
	if _, err := b.run("scancel", "--name="+b.name, "--user="+strconv.Itoa(os.Getuid())); err != nil {
		return fmt.Errorf("the probe's jobs may be left; cancel them with `scancel --name=%s`: %w", b.name, err)
	}
	return nil
}

// run starts the program in its own process group, so that Ctrl-C doesn't reach it. An interrupted sbatch
// could still create its job after the scancel that was meant for it.
func (b Batch) run(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = b.env, &stderr, &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %.500s", program, err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}
