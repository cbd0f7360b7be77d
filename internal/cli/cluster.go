package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/local"
)

const (
	clusterFlag     = "cluster"
	clusterVariable = "NODEWAKE_CLUSTER"
)

// connect picks the cluster and how to reach AWS.
func connect(cmd *cobra.Command) (aws.Config, resources.Cluster, error) {
	name := cmp.Or(cmd.Flag(clusterFlag).Value.String(), os.Getenv(clusterVariable))
	if name == "" {
		return aws.Config{}, "", usageError{errors.New("which cluster? Give --cluster or set " + clusterVariable + "; for a local one, source its DIR/env")}
	}
	cluster, err := resources.ParseCluster(name)
	if err != nil {
		return aws.Config{}, "", err
	}
	if dir := os.Getenv(local.DirVariable); dir != "" && cluster == local.Cluster {
		cfg, err := local.Dir(dir).AWS() // Says so if the cluster has ended.
		return cfg, cluster, err
	}
	cfg, err := config.LoadDefaultConfig(cmd.Context())
	if err != nil {
		return cfg, "", fmt.Errorf("read the AWS settings: %w", err)
	}
	if cfg.Region == "" {
		return cfg, "", errors.New("no AWS region is set; set AWS_REGION to that of the cluster's stack")
	}
	return cfg, cluster, nil
}

func openStore(cmd *cobra.Command) (*store.Store, error) {
	cfg, cluster, err := connect(cmd)
	if err != nil {
		return nil, err
	}
	return store.New(cfg, cluster), nil
}
