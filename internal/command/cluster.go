package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// The flag and the environment variable that name the cluster.
const (
	ClusterFlag     = "cluster"
	ClusterVariable = "NODEWAKE_CLUSTER"
)

// ClusterName is the name that the user gave, or "".
func ClusterName(cmd *cobra.Command) string {
	return cmp.Or(cmd.Flag(ClusterFlag).Value.String(), os.Getenv(ClusterVariable))
}

// Connect returns the AWS settings and the cluster that the user chose.
func Connect(cmd *cobra.Command) (aws.Config, resources.Cluster, error) {
	name := ClusterName(cmd)
	if name == "" {
		return aws.Config{}, "", Usagef("which cluster? Give --cluster or set %s; for a local one, source its DIR/env", ClusterVariable)
	}
	cluster, err := resources.ParseCluster(name)
	if err != nil {
		return aws.Config{}, "", err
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
