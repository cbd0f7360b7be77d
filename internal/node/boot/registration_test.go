package boot

import (
	"bufio"
	"context"
	"errors"
	"log/slog"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

func TestARegistrationIsRepeatedOnlyWhileSlurmWaitsForIt(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		// The controller is away between these times, and has then forgotten the node.
		crashAt, backAt time.Duration
		wantRepeats     []time.Duration
		wantLooks       int
	}{
		"no crash":        {time.Hour, time.Hour, nil, 10},
		"an early crash":  {1 * s, 2 * s, []time.Duration{10 * s}, 12},
		"a long outage":   {7 * s, 1000 * s, []time.Duration{1050 * s}, 33},
		"a crash in time": {290 * s, 291 * s, []time.Duration{325 * s}, 20},
	} {
		synctest.Test(t, func(t *testing.T) {
			var repeats []time.Duration
			began, looks := time.Now(), 0
			Registration{
				State: func(context.Context) (string, error) {
					looks++
					switch at := time.Since(began); {
					case at < c.crashAt || len(repeats) > 0:
						return "mixed+cloud", nil
					case at < c.backAt:
						return "", errors.New("no controller")
					}
					return "mixed+cloud+not_responding+powering_up", nil
				},
				Repeat: func(context.Context) error {
					repeats = append(repeats, time.Since(began))
					return nil
				},
				Log: slog.New(slog.DiscardHandler),
			}.Keep(t.Context())
			if !slices.Equal(repeats, c.wantRepeats) || looks != c.wantLooks {
				t.Errorf("%s: repeated at %v in %d looks, want %v in %d", name, repeats, looks, c.wantRepeats, c.wantLooks)
			}
		})
	}
}

// ports is a machine on which the primary controller's port is closed for a while. It notes when slurmd is to be reloaded.
type ports struct {
	*world
	began           time.Time
	crashAt, backAt time.Duration
	reloads         []time.Duration
}

func (p *ports) dial(_ context.Context, address string) error {
	if at := time.Since(p.began); address == "primary:6817" && at >= p.crashAt && at < p.backAt {
		return errors.New("refused")
	}
	return nil
}

func (p *ports) reload(context.Context) error {
	p.reloads = append(p.reloads, time.Since(p.began))
	return nil
}

func TestWithoutSinfoARegistrationIsRepeatedOnlyAfterAnOutage(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		controllers     string
		crashAt, backAt time.Duration
		want            []time.Duration
	}{
		"no crash":            {"primary", time.Hour, time.Hour, nil},
		"no known controller": {"", 0, time.Hour, nil},
		"an early crash":      {"primary", 0, 10 * s, []time.Duration{40 * s}},
		"a long outage":       {"primary", 7 * s, 1000 * s, []time.Duration{1020 * s}},
		"a crash in time":     {"primary", 290 * s, 310 * s, []time.Duration{340 * s}},
		"a crash after saves": {"primary", 400 * s, 500 * s, nil},
		"a backup takes over": {"primary,backup", 7 * s, time.Hour, []time.Duration{40 * s}},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := &ports{world: newWorld(t, resources.NodeSettings{HeadNode: c.controllers}), began: time.Now(), crashAt: c.crashAt, backAt: c.backAt}
			p.node.system = p
			p.node.registerAfterOutages(t.Context(), p.reload)
			if !slices.Equal(p.reloads, c.want) {
				t.Errorf("%s: repeated at %v, want %v", name, p.reloads, c.want)
			}
		})
	}
}

func TestOnlyANodeWithoutSinfoGoesByThePorts(t *testing.T) {
	for _, hasSinfo := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			p := &ports{world: newWorld(t, resources.NodeSettings{HeadNode: "primary"}), began: time.Now(), backAt: time.Minute}
			p.node.system = p
			p.put(nameFile, "sim-big-3")
			if hasSinfo {
				p.put("/opt/slurm/bin/sinfo", "")
			} else {
				p.failing = "timeout"
			}
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
			defer cancel()
			p.node.keepRegistered(ctx)
			// The harness notes every systemctl show like this, and gives no process to signal.
			if reloaded := slices.Contains(p.did, "list units"); reloaded == hasSinfo {
				t.Errorf("with sinfo = %t, it did %q", hasSinfo, p.did)
			}
		})
	}
}

func TestOnlyASlurmdThatHandlesTheSignalGetsIt(t *testing.T) {
	for trap, handles := range map[string]bool{"trap 'echo reloaded' HUP": true, "true": false} {
		slurmd := exec.CommandContext(t.Context(), "sh", "-c", trap+"; echo ready; while sleep 0.05; do :; done")
		stdout, err := slurmd.StdoutPipe()
		if err := errors.Join(err, slurmd.Start()); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = slurmd.Wait() })
		lines := bufio.NewScanner(stdout)
		lines.Scan()
		if err := ReloadSlurmd(strconv.Itoa(slurmd.Process.Pid) + "\n"); (err == nil) != handles {
			t.Fatalf("after %q: got %v, want the signal sent = %t", trap, err, handles)
		}
		if handles && (!lines.Scan() || lines.Text() != "reloaded") {
			t.Errorf("the process said %q, want it to have reloaded", lines.Text())
		}
	}
	// systemd gives 0 for a unit that has no process.
	for _, pid := range []string{"0\n", ""} {
		if ReloadSlurmd(pid) == nil {
			t.Errorf("%q passed for a process", pid)
		}
	}
}
