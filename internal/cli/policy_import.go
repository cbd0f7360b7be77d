package cli

import "github.com/spf13/cobra"

func newPolicyImport() *cobra.Command { return &cobra.Command{Use: "import", Hidden: true} }
