package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/nodewake/nodewake/internal/durable"
)

type owner struct{ uid, gid int }

// content is a file at one moment.
type content struct {
	exists bool
	text   string
	mode   fs.FileMode
	owner  owner
	// link is the target of a nodeScript that is a link, which has no text, mode or owner.
	link string
}

type fileKind int

const (
	// siteFile is slurm.conf, gres.conf or a file that they include.
	siteFile fileKind = iota
	// includedFile is one of the two that the agent keeps.
	includedFile
	ownFile
	// nodeScript is a prolog or an epilog of slurmd's. Where it is a link, the link itself is what changes.
	nodeScript
)

func (k fileKind) read(path string) (content, error) {
	if target, err := os.Readlink(path); err == nil && k == nodeScript {
		return content{exists: true, link: target}, nil
	}
	return readContent(path)
}

// write leaves a link a link, unless it is a nodeScript.
func (k fileKind) write(path string, c content) error {
	if !c.exists {
		return ignoreMissing(os.Remove(path))
	}
	if c.link != "" {
		return durable.Symlink(c.link, path)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil && k != nodeScript {
		path = target
	}
	if err := durable.WriteFile(path, []byte(c.text), c.mode); err != nil {
		return err
	}
	return os.Chown(path, c.owner.uid, c.owner.gid)
}

// change is what happens to one file.
type change struct {
	path          string
	kind          fileKind
	before, after content
	// readErr is why before couldn't be read.
	readErr error
}

// The stages in which files are written.
const (
	stageOurs = iota
	stageSites
	// stageRemovals waits until slurmctld no longer needs the files.
	stageRemovals
)

func (c *change) stage() int {
	switch {
	case c.kind == siteFile:
		return stageSites
	case c.after.exists:
		return stageOurs
	}
	return stageRemovals
}

func readContent(path string) (content, error) {
	info, err := os.Stat(path)
	if err != nil {
		return content{}, ignoreMissing(err)
	}
	if !info.Mode().IsRegular() {
		return content{}, fmt.Errorf("%s isn't a file; move it away", path)
	}
	data, err := os.ReadFile(path)
	return content{exists: true, text: string(data), mode: info.Mode().Perm(), owner: ownerOf(info)}, err
}

func ownerOf(info fs.FileInfo) owner {
	stat := info.Sys().(*syscall.Stat_t)
	return owner{int(stat.Uid), int(stat.Gid)}
}

// folder is one whose owner and mode matter.
type folder struct {
	path  string
	mode  fs.FileMode
	owner owner
}

func (f folder) isRight() bool {
	info, err := os.Lstat(f.path)
	return err == nil && info.Mode() == f.mode|fs.ModeDir && ownerOf(info) == f.owner
}

// journal changes files, and can undo the changes.
type journal struct{ undos []func() error }

func (j *journal) onFailure(undo func() error) { j.undos = append(j.undos, undo) }

func (j *journal) rollBack() (err error) {
	for _, undo := range slices.Backward(j.undos) {
		err = errors.Join(err, undo())
	}
	return err
}

func (j *journal) write(c *change) error {
	if c.after.exists {
		if err := j.makeParents(c.path); err != nil {
			return err
		}
	}
	j.onFailure(func() error {
		if now, err := c.kind.read(c.path); err == nil && now == c.before {
			return nil
		}
		return c.kind.write(c.path, c.before)
	})
	return c.kind.write(c.path, c.after)
}

// makeParents ignores the umask, which could shut SlurmUser out of the hooks.
func (j *journal) makeParents(path string) error {
	dir := filepath.Dir(path)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := j.makeParents(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	j.onFailure(func() error {
		_ = os.Remove(dir) // It stays if it also contains the backup.
		return nil
	})
	return os.Chmod(dir, 0o755)
}

// makeFolder follows no link: SlurmUser could have put one where the spool should be.
func (j *journal) makeFolder(f folder) error {
	if err := j.makeParents(f.path); err != nil {
		return err
	}
	if err := os.Mkdir(f.path, 0o700); err == nil {
		j.onFailure(func() error { return os.RemoveAll(f.path) })
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return fmt.Errorf("%w; it must be a folder, and not a link", err)
	}
	defer dir.Close()
	return errors.Join(dir.Chown(f.owner.uid, f.owner.gid), dir.Chmod(f.mode))
}
