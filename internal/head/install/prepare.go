package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/nodewake/nodewake/internal/durable"
)

// lock keeps a second run out, and makes sure that no file changed while the admin was being asked.
func (cs *Changeset) lock() (*os.File, error) {
	dir, err := os.Open(cs.lockDir)
	if err != nil {
		return nil, err
	}
	// Some network file systems have no such lock, and then the comparison below has to do.
	if errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		err = errors.New("another nodewake install or uninstall is running; wait for it")
	}
	for _, c := range cs.changes {
		if now, readErr := c.kind.read(c.path); err == nil && (readErr != nil || now != c.before) {
			err = fmt.Errorf("%s has changed since it was read; nothing was changed, so run this again", c.path)
		}
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func (r *run) backUp() (err error) {
	dir := ""
	for _, c := range r.changes {
		updatesManifest := r.installs && c.path == r.host.Root.ManifestFile()
		if !c.before.exists || updatesManifest {
			continue
		}
		if dir == "" {
			dir = filepath.Join(r.host.Root.backups(), time.Now().UTC().Format("20060102T150405.000Z"))
			fmt.Fprintf(r.progress, "Keeping the old files under %s.\n", dir)
			err = (&journal{}).makeParents(dir)
		}
		path := filepath.Join(dir, c.path)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700))
		switch {
		case err != nil:
		case c.before.link != "":
			err = durable.Symlink(c.before.link, path)
		default:
			err = durable.WriteFile(path, []byte(c.before.text), c.before.mode)
		}
	}
	return err
}
