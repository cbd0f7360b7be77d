package model

// Fits is `sbatch --test-only`: whether a named partition's nodes could hold the job when empty.
func (s *Slurm) Fits(r Request) bool {
	p := s.partition(r.Partition)
	return p != nil && p.queueFor(r).feasible
}
