package install

import (
	"cmp"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// checkDistribution refuses a cluster whose other hosts would never see our nodes.
func (s *installer) checkDistribution() {
	dir := filepath.Dir(s.SlurmConf)
	configless := s.Configless || s.hasParameter("enable_configless")
	if s.SharedDir != "" {
		s.checkSharedDir(configless)
	}
	reachesNodes := s.SyncCommand != "" || s.SharedDir == dir || s.Root.IsShared(dir)
	switch unserved := s.conf.Unserved(); {
	case reachesNodes && configless && len(unserved) > 0:
		s.note("%s: configless can't serve %s, so deploy the stack with slurm_conf, and have the set-up script provide %s.", unserved[0].Place(), unserved[0].Include, dir)
	case reachesNodes:
	case configless && len(unserved) > 0 && s.SharedDir == "":
		s.refuse(unserved[0].Place(), "configless can't serve %s, and no slurmd starts without it; move it beside slurm.conf, or give --shared-dir %s if every host mounts that", unserved[0].Include, dir)
	case configless:
		if s.version < showsSleepersFrom {
			s.note("On Slurm %s, commands that fetch the config themselves get no included file, and will fail. First run slurmd on such login hosts, or give them a copy with --sync-command.", s.version)
		}
	case s.SharedDir != "":
		s.note("slurm.conf and gres.conf now include files in %s. Copy the two to your other hosts once, and run `scontrol reconfigure`.", s.SharedDir)
	default:
		s.refuse(s.SlurmConf, "nothing would bring nodewake's nodes into the config of the other hosts, and a slurmd exits unless its config has its name; "+
			"give --configless to have slurmctld serve it, --shared-dir DIR if every host mounts DIR, or --sync-command COMMAND to copy it after each change")
	}
}

func (s *installer) checkSharedDir(configless bool) {
	if info, err := os.Stat(s.SharedDir); err != nil || !info.IsDir() {
		s.refuse("--shared-dir", "%s isn't a folder; give one that every host mounts at that path", s.SharedDir)
	} else if configless && s.SharedDir != filepath.Dir(s.SlurmConf) {
		s.note("Configless serves only the files beside slurm.conf, so every node must mount %s before slurmd starts.", s.SharedDir)
	}
}

// IsShared says whether a folder is on a network file system, or exported by this host.
func (r Root) IsShared(dir string) bool {
	const lustre, gpfs, beegfs = 0x0bd00bd0, 0x47504653, 0x19830326
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) == nil && slices.Contains([]uint32{unix.NFS_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, lustre, gpfs, beegfs}, uint32(stat.Type)) {
		return true
	}
	tables, _ := filepath.Glob(r.path("etc/exports.d/*.exports"))
	for _, table := range append(tables, r.path("etc/exports")) {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 0 && strings.HasPrefix(dir+"/", filepath.Clean(strings.Trim(fields[0], `"`))+"/") {
				return true
			}
		}
	}
	return false
}

// checkWithinRoot keeps a trial on a copy of slurm.conf from following an Include to the real files.
func (s *installer) checkWithinRoot() {
	for _, c := range s.draft.changes() {
		if c.kind == siteFile && s.Root.contains(s.SlurmConf) && !s.Root.contains(c.path) {
			s.refuse(c.path, "this file would change, and is outside --root; copy it there, and include the copy")
		}
	}
}

// checkStateFolder refuses a StateSaveLocation that root can't write. The controllers'
// agents coordinate there, and without it none would act.
func (s *installer) checkStateFolder() {
	if dir := s.conf.Get("StateSaveLocation"); s.Live && len(s.conf.Controllers()) > 1 {
		if err := unix.Access(dir, unix.W_OK); err != nil {
			s.refuse(s.placeOf("StateSaveLocation"), "the controllers' agents meet in %s, but root can't write there: %v; mount it, and export it with no_root_squash", dir, err)
		}
	}
}

// checkSlurmUser makes sure that the hooks can run. A prolog that can't would stop every job.
func (s *installer) checkSlurmUser() {
	name := cmp.Or(s.conf.Get("SlurmUser"), "root")
	account, err := user.Lookup(name)
	if err != nil {
		account, err = s.lookUpElsewhere(name)
	}
	if err != nil {
		s.refuse(s.placeOf("SlurmUser"), "this host has no user %s; create it, or correct SlurmUser", name)
		return
	}
	s.owner.uid, _ = strconv.Atoi(account.Uid)
	s.owner.gid, _ = strconv.Atoi(account.Gid)
	if closed := s.owner.firstDenied(s.hookCommand()[0]); closed != "" {
		s.refuse(closed, "SlurmUser %s can't run nodewake from here; copy nodewake, nodewake-agent and nodewake-hook to /usr/local/bin, and install from there", name)
	}
	if closed := s.owner.firstDenied(s.Root.hookDir()); closed != "" {
		s.refuse(closed, "SlurmUser %s can't reach the hooks through this folder; run chmod o+x on it", name)
	}
}

// lookUpElsewhere finds a user of LDAP or the like, which a static program can't by itself.
func (s *installer) lookUpElsewhere(name string) (*user.User, error) {
	out, err := s.command("getent", "passwd", "--", name).Output()
	if fields := strings.Split(string(out), ":"); err == nil && len(fields) > 3 {
		return &user.User{Uid: fields[2], Gid: fields[3]}, nil
	}
	return nil, user.UnknownUserError(name)
}

// firstDenied gives the part of a path that the user can't enter or run, or "".
func (o owner) firstDenied(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	for ; o.uid != 0 && path != filepath.Dir(path); path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		bit := fs.FileMode(0o001)
		if has := ownerOf(info); has.uid == o.uid {
			bit = 0o100
		} else if has.gid == o.gid {
			bit = 0o010
		}
		if info.Mode()&bit == 0 {
			return path
		}
	}
	return ""
}
