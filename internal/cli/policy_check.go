package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/slurmconf"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

func newPolicyValidate() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check policies, and show their total nodes and worst hourly cost",
		Long:  "Check policies, and show their total nodes and worst hourly cost.\nThis needs neither AWS nor Slurm. A FILE of - is standard input.",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			docs, err := readPolicyFiles(cmd, paths)
			if problems, ok := errors.AsType[policy.Problems](err); ok && asJSON {
				return errors.Join(err, writeJSON(cmd.OutOrStdout(), invalidPolicies{Problems: problems}))
			}
			if err != nil {
				return err
			}
			summary := summarizePolicies(docs)
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), summary)
			}
			return summary.print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func newPolicyRender() *cobra.Command {
	var asJSON bool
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
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), result)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), result.SlurmConf)
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the lines and the resolved partitions as JSON")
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
			return nil, usageError{errors.New("standard input can be read only once; give - once")}
		}
		file, err := awaitPolicyFile(cmd.Context(), cmd.InOrStdin(), path)
		if errors.Is(err, context.Canceled) {
			return nil, errors.New("interrupted while reading " + path)
		}
		if err != nil {
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				err = pathErr.Err
			}
			unreadable = append(unreadable, policy.Problem{File: path, Message: fmt.Sprintf("%v; give the path of a policy file", err)})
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

// awaitPolicyFile lets Ctrl-C end the wait on a terminal or a pipe. A command
// that cleans up catches that signal, so a blocked read would never notice it.
func awaitPolicyFile(ctx context.Context, stdin io.Reader, path string) (policy.File, error) {
	var file policy.File
	done := make(chan error, 1)
	go func() {
		var err error
		file, err = loadPolicyFile(stdin, path)
		done <- err
	}()
	select {
	case err := <-done:
		return file, err
	case <-ctx.Done():
		return policy.File{}, ctx.Err()
	}
}

func loadPolicyFile(stdin io.Reader, path string) (policy.File, error) {
	name, source := "<stdin>", stdin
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

type invalidPolicies struct {
	Valid    bool            `json:"valid"`
	Problems policy.Problems `json:"problems"`
}

// policySize is what some pools come to with every node up.
type policySize struct {
	Pools          int     `json:"pools"`
	Nodes          int     `json:"nodes"`
	WorstHourlyUSD float64 `json:"worst_hourly_usd"`
}

func (s *policySize) add(pool policy.Pool) {
	s.Pools++
	s.Nodes += pool.MaxNodes
	// Rounding keeps binary fractions out of the JSON.
	s.WorstHourlyUSD = math.Round((s.WorstHourlyUSD+float64(pool.MaxNodes)*pool.Type.HourlyUSD)*1e6) / 1e6
}

type partitionSize struct {
	Name string `json:"name"`
	policySize
}

type policySummary struct {
	Valid bool `json:"valid"`
	policySize
	Prices        string          `json:"prices"`
	UnpricedTypes []string        `json:"unpriced_types"`
	Partitions    []partitionSize `json:"partitions"`
}

func summarizePolicies(docs []policy.Document) policySummary {
	s := policySummary{Valid: true, Prices: "us-east-1 on-demand list prices", UnpricedTypes: []string{}}
	for _, doc := range docs {
		size := partitionSize{Name: doc.Partition.Name}
		for _, pool := range doc.Partition.Pools {
			size.add(pool)
			s.add(pool)
			if pool.Type.HourlyUSD == 0 {
				s.UnpricedTypes = append(s.UnpricedTypes, pool.Type.Name)
			}
		}
		s.Partitions = append(s.Partitions, size)
	}
	slices.Sort(s.UnpricedTypes)
	s.UnpricedTypes = slices.Compact(s.UnpricedTypes)
	return s
}

func (s policySummary) print(w io.Writer) error {
	table := newTable(w)
	fmt.Fprintln(table, "PARTITION\tPOOLS\tNODES\tWORST USD/HOUR")
	for _, p := range s.Partitions {
		fmt.Fprintf(table, "%s\t%d\t%d\t%.2f\n", p.Name, p.Pools, p.Nodes, p.WorstHourlyUSD)
	}
	nodes := "nodes"
	if s.Nodes == 1 {
		nodes = "node"
	}
	fmt.Fprintf(table, "\nValid: %d %s in all, costing at worst $%.2f an hour at %s.\n", s.Nodes, nodes, s.WorstHourlyUSD, s.Prices)
	if len(s.UnpricedTypes) > 0 {
		fmt.Fprintf(table, "That cost leaves out types with no known price: %s.\n", strings.Join(s.UnpricedTypes, ", "))
	}
	return table.Flush()
}
