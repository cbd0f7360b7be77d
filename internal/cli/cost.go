package cli

import "github.com/spf13/cobra"

func newCost() *cobra.Command { return &cobra.Command{Use: "cost", Hidden: true} }
