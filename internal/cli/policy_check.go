package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

func newPolicyValidate() *cobra.Command {
	return withJSONFlag(&cobra.Command{
		Use:   "validate FILE...",
		Short: "Check policies, and show their total nodes and worst hourly cost",
		Long:  "Check policies, and show their total nodes and worst hourly cost.\nThis needs neither AWS nor Slurm. A FILE of - is standard input.",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			docs, err := readPolicyFiles(cmd, paths)
			if err != nil {
				return printProblems(cmd, err)
			}
			summary := summarizePolicies(docs)
			return printResult(cmd, summary, plain(summary.text()))
		},
	})
}

func newPolicyRender() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render FILE...",
		Short: "Print the slurm.conf lines that policies make",
		Long:  "Print the slurm.conf lines that policies make.\nThis needs neither AWS nor Slurm. A FILE of - is standard input.",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			docs, err := readPolicyFiles(cmd, paths)
			if err != nil {
				return err
			}
			var result renderedPolicies
			for _, doc := range docs {
				result.Partitions = append(result.Partitions, doc.Partition)
			}
			result.SlurmConf = string(slurmconf.Render(result.Partitions))
			return printResult(cmd, result, plain(result.SlurmConf))
		},
	}
	cmd.Flags().Bool(jsonFlag, false, "print the lines and the resolved partitions as JSON")
	return cmd
}

// readPolicyFiles reads and checks policy files, where "-" is standard input.
func readPolicyFiles(cmd *cobra.Command, paths []string) ([]policy.Document, error) {
	return readPolicyFilesWith(cmd, catalog.Builtin(), paths)
}

// readPolicyFilesWith is readPolicyFiles for a catalogue such as a region's own.
// A file that can't be opened doesn't hide the problems of the others.
func readPolicyFilesWith(cmd *cobra.Command, cat *catalog.Catalog, paths []string) ([]policy.Document, error) {
	var (
		files      []policy.File
		unreadable policy.Problems
	)
	for i, path := range paths {
		if path == "-" && slices.Contains(paths[:i], "-") {
			return nil, stdinTwice()
		}
		file, err := interruptible(cmd.Context(), func() (policy.File, error) { return loadPolicyFile(cmd, path) })
		if errors.Is(err, context.Canceled) {
			return nil, errors.New("interrupted while reading " + path)
		}
		if err != nil {
			unreadable = append(unreadable, policy.Problem{File: path, Message: fmt.Sprintf("%v; give the path of a policy file", withoutPath(err))})
			continue
		}
		files = append(files, file)
	}
	docs, err := policy.Read(cat, files...)
	if len(unreadable) > 0 {
		problems, _ := errors.AsType[policy.Problems](err)
		return nil, slices.Concat(unreadable, problems)
	}
	return docs, err
}

func loadPolicyFile(cmd *cobra.Command, path string) (policy.File, error) {
	name, source := "<stdin>", cmd.InOrStdin()
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return policy.File{}, err
		}
		defer f.Close()
		name, source = path, f
	}
	// One byte past the limit is enough for the reader to refuse the file.
	data, err := io.ReadAll(io.LimitReader(source, policy.MaxFileSize+1))
	return policy.File{Name: name, Data: data}, err
}

type renderedPolicies struct {
	SlurmConf  string             `json:"slurm_conf"`
	Partitions []policy.Partition `json:"partitions"`
}

// printProblems prints invalid policies' problems if --json was given, and returns err.
func printProblems(cmd *cobra.Command, err error) error {
	problems, ok := errors.AsType[policy.Problems](err)
	if !ok || !wantsJSON(cmd) {
		return err
	}
	return errors.Join(err, text.WriteJSON(cmd.OutOrStdout(), struct {
		Valid    bool            `json:"valid"`
		Problems policy.Problems `json:"problems"`
	}{Problems: problems}))
}
