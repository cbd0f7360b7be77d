package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
)

// draft is files as they are, and as they are going to be.
type draft struct{ files []*change }

func (d *draft) file(path string) (*change, error) { return d.fileOf(siteFile, path) }

func (d *draft) fileOf(kind fileKind, path string) (*change, error) {
	if i := slices.IndexFunc(d.files, func(c *change) bool { return c.path == path }); i >= 0 {
		return d.files[i], nil
	}
	before, err := kind.read(path)
	if err != nil {
		return nil, err
	}
	c := &change{path: path, kind: kind, before: before, after: before}
	d.files = append(d.files, c)
	return c, nil
}

// put writes one of nodewake's own files.
func (d *draft) put(path string, kind fileKind, text string, mode fs.FileMode) error {
	c, err := d.fileOf(kind, path)
	if err == nil {
		c.kind, c.after = kind, content{exists: true, text: text, mode: mode, owner: owner{os.Geteuid(), os.Getegid()}}
	}
	return err
}

func (d *draft) remove(path string, kind fileKind) error {
	c, err := d.fileOf(kind, path)
	if err == nil {
		c.kind, c.after = kind, content{}
	}
	return err
}

// edit changes a file of the site's that has been read. It keeps its owner and mode.
func (d *draft) edit(path string, edit func(text string) string) {
	for _, c := range d.files {
		if c.path == path {
			c.after.text = edit(c.after.text)
		}
	}
}

// config reads the site's files as drafted, and not ours.
func (d *draft) config(path string) (conffile.Config, error) {
	return conffile.ReadWith(path, func(path string) (string, error) {
		if isOurInclude(path) {
			return "", nil
		}
		c, err := d.file(path)
		if err == nil && !c.after.exists {
			err = fmt.Errorf("%s: %w", path, fs.ErrNotExist)
		}
		if err != nil {
			return "", err
		}
		return c.after.text, nil
	})
}

// withoutNodewake drafts slurm.conf, gres.conf and all that they include as they would be without us.
func (d *draft) withoutNodewake(slurmConf string, root Root, known SitePrograms) (conf, gres conffile.Config, err error) {
	conf, err = d.readUndone(slurmConf)
	if err != nil {
		return nil, nil, fmt.Errorf("read Slurm's config: %w", err)
	}
	// A hook that is still there was set by hand, or has lost its comment. It must never be chained to itself.
	for _, key := range hookKeys() {
		for _, s := range slices.Backward(conf.All(key)) {
			if s.Value == root.hook(key) {
				d.edit(s.Line.Path, func(text string) string { return withRaw(text, s, known.last(key)) })
			}
		}
		conf, err = d.config(slurmConf)
		if err != nil {
			return nil, nil, err
		}
	}
	file, err := d.file(gresConfOf(slurmConf))
	if err == nil && file.after.exists {
		gres, err = d.readUndone(file.path)
	}
	return conf, gres, err
}

func (d *draft) readUndone(path string) (conffile.Config, error) {
	first := len(d.files)
	if _, err := d.config(path); err != nil {
		return nil, err
	}
	d.edit(path, undo)
	for _, c := range d.files[first:] {
		c.after.text = undo(c.after.text)
	}
	return d.config(path)
}

// changes come in an order that leaves Slurm's config valid after each.
func (d *draft) changes() []*change {
	changes := slices.DeleteFunc(slices.Clone(d.files), func(c *change) bool { return c.before == c.after })
	slices.SortStableFunc(changes, func(a, b *change) int { return a.stage() - b.stage() })
	return changes
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
