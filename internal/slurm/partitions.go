package slurm

import "context"

// PartitionSettings lists each partition's settings, by the names that scontrol shows.
func (c Client) PartitionSettings(ctx context.Context) ([]map[string]string, error) {
	return c.show(ctx, "partitions", "PartitionName")
}
