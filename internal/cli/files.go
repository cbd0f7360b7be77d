package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/durable"
	"github.com/nodewake/nodewake/internal/text"
)

// readFrom parses a file, or for "-" standard input. A long read shows its progress.
func readFrom[T any](cmd *cobra.Command, path, wanted string, parse func(name string, r io.Reader) (T, error)) (none T, _ error) {
	name, source := "<stdin>", cmd.InOrStdin()
	if path != "-" {
		file, _, err := openInput(path, wanted)
		if err != nil {
			return none, err
		}
		defer file.Close()
		name, source = text.Printable(path), file
	}
	progress := newProgress(cmd.ErrOrStderr())
	defer progress.end()
	return parse(name, progress.reading(cmd.Context(), name, source))
}

// openInput opens a file that the user named. wanted says in an error what the file should be.
func openInput(path, wanted string) (*os.File, fs.FileInfo, error) {
	var file *os.File
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		err = errors.New("is a folder")
	} else if err == nil {
		file, err = os.Open(path)
	}
	if err != nil {
		return nil, nil, fileError(path, err, wanted)
	}
	return file, info, nil
}

func fileError(path string, err error, wanted string) error {
	return fmt.Errorf("%s: %w; give the path of %s", text.Printable(path), withoutPath(err), wanted)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func stdinTwice() error { return command.Usagef("standard input can be read only once; give - once") }

// checkOutput refuses a path that can't be written, or that is one of the inputs. An empty path passes.
func checkOutput(path string, inputs []string) error {
	if path == "" {
		return nil
	}
	if dir, err := os.Stat(filepath.Dir(path)); err != nil || !dir.IsDir() {
		return fmt.Errorf("can't write %s: there is no such folder", text.Printable(path))
	}
	target, err := os.Stat(path)
	isSpecial := err == nil && !target.Mode().IsRegular()
	if path == "-" || isSpecial {
		return fmt.Errorf("can't write %s: it is no ordinary file; give another name", text.Printable(path))
	}
	for _, input := range inputs {
		if read, err := os.Stat(input); err == nil && os.SameFile(read, target) {
			return fmt.Errorf("can't write %s: it is one of the files being read; give another name", text.Printable(path))
		}
	}
	return nil
}

// saveAs replaces a file only once the new content is complete. It follows a link.
func saveAs(cmd *cobra.Command, path string, content func(name string) ([]byte, error)) error {
	data, err := content(path)
	if err != nil {
		return fmt.Errorf("make %s: %w", text.Printable(path), err)
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		target = path
	}
	if err := durable.WriteFile(target, data, 0o644); err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "Wrote", text.Printable(path))
	return nil
}
