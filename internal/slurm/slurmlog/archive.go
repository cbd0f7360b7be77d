package slurmlog

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

func isArchive(head []byte) bool {
	const magicAt = 257
	return len(head) > magicAt && hasPrefix(head[magicAt:], "ustar") && text.CheckNUL(head[:magicAt]) != nil
}

// archiveReader reads a tar archive's files that have "slurmctld" in their path. `pcluster export-cluster-logs`
// makes one with a file for each log stream of the cluster, named HOST.INSTANCE.slurmctld for Slurm's.
type archiveReader struct {
	files *tar.Reader
	most  limits
	// name and file are those of the latest match. file is nil between files.
	name string
	file records
}

func (r *archiveReader) next(out *record) error {
	*out = record{number: out.number, exported: true}
	if r.file == nil {
		return r.openNext()
	}
	err := r.file.next(out)
	out.exported, out.unended = true, false
	switch {
	case errors.Is(err, io.EOF):
		r.file = nil
	case err != nil:
		return fmt.Errorf("%s: %w", text.Excerpt(r.name), err)
	}
	return nil
}

func (r *archiveReader) openNext() error {
	header, err := r.files.Next()
	switch {
	case errors.Is(err, io.EOF) && r.name == "":
		return errors.New(`the archive has no file with "slurmctld" in its name; unpack it, and name the log itself`)
	case errors.Is(err, tar.ErrHeader):
		return fmt.Errorf("the archive is damaged (%w); copy the file again", err)
	case err != nil:
		return err
	case header.Typeflag != tar.TypeReg, !strings.Contains(header.Name, "slurmctld"):
		return nil
	}
	file, err := unpack(r.files, r.most)
	if err != nil {
		return fmt.Errorf("%s: %w", text.Excerpt(header.Name), err)
	}
	r.name, r.file = header.Name, file.records(r.most)
	return nil
}
