package standby_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
)

// BenchmarkDecide times one decision for 3,000 nodes, while those of a deep queue boot.
func BenchmarkDecide(b *testing.B) {
	const jobs, longest = 10_000, 250 * time.Millisecond
	for name, submit := range map[string]func(*rig){
		"jobs that begin at once": func(r *rig) {
			for i := range jobs {
				r.submit(fmt.Sprint(i+1), r.begins(100))
			}
		},
		"an array of a million": func(r *rig) {
			r.submit("1", r.begins(100), func(j *slurm.ForecastJob) { j.Tasks = 1_000_000 })
		},
		"a chain": func(r *rig) {
			r.submit("0", limit(100), r.runsOn("p-a-1"))
			for i := range jobs {
				r.submit(fmt.Sprint(i+1), limit(60), in("b"), after(fmt.Sprint("afterok:", i)))
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			r := newRigOf(b, 1000, predicted, "")
			submit(r)
			r.runUntil(2)
			for b.Loop() {
				r.Decide(r.view)
			}
			if took := b.Elapsed() / time.Duration(b.N); took > longest || len(r.plan.Calls) == 0 {
				b.Errorf("a decision with %d calls took %s, want %s at most", len(r.plan.Calls), took, longest)
			}
		})
	}
}
