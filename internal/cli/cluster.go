package cli

import (
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/local"
)

// isLocal says whether the user chose the local cluster whose env file they sourced.
func isLocal(cmd *cobra.Command) bool {
	return os.Getenv(local.DirVariable) != "" && command.ClusterName(cmd) == string(local.Cluster)
}

// connect is command.Connect, but says so if a local cluster has ended.
func connect(cmd *cobra.Command) (aws.Config, resources.Cluster, error) {
	if !isLocal(cmd) {
		return command.Connect(cmd)
	}
	cfg, err := local.Dir(os.Getenv(local.DirVariable)).AWS()
	return cfg, local.Cluster, err
}

func openStore(cmd *cobra.Command) (*store.Store, error) {
	cfg, cluster, err := connect(cmd)
	if err != nil {
		return nil, err
	}
	return store.New(cfg, cluster), nil
}
