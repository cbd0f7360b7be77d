package install_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/nodewake/nodewake/internal/head/install"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Each file of testdata/sites has a release, the site's files, and after them what install makes of those, with its notes.
func TestSites(t *testing.T) {
	paths, _ := filepath.Glob("testdata/sites/*.txtar")
	if len(paths) == 0 {
		t.Fatal("there are no sites")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			must(t, err)
			h := newHeadNode(t, string(archive.Comment), "")
			golden, user := &archive.Files[len(archive.Files)-1], h.read(slurmConf)
			for _, file := range archive.Files[:len(archive.Files)-1] {
				h.write(file.Name, string(file.Data))
			}
			h.write(slurmConf, user+h.read(slurmConf))
			before := h.files()

			must(t, h.install())
			var got strings.Builder
			for _, name := range []string{slurmConf, "etc/slurm/site.conf", "etc/slurm/gres.conf", "usr/local/libexec/nodewake/resume", "usr/local/libexec/nodewake/prolog"} {
				if _, exists := h.files()[name]; exists {
					got.WriteString("== " + name + "\n" + strings.NewReplacer(user, "", h.bin, "/bin").Replace(h.read(name)))
				}
			}
			if got.WriteString("== notes\n" + strings.ReplaceAll(h.notes, string(h.host.Root), "") + "\n"); *update {
				golden.Data = []byte(got.String())
				must(t, os.WriteFile(path, txtar.Format(archive), 0o644))
			}
			if diff := cmp.Diff(string(golden.Data), got.String()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}

			installed := h.files()
			h.calls()
			must(t, h.install())
			h.wantFiles(installed)
			if calls := h.calls(); strings.Contains(calls, "restart") {
				t.Errorf("a second run did this:\n%s", calls)
			}
			must(t, h.uninstall())
			h.wantFiles(before)
		})
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	for name, c := range map[string]struct {
		conf    string
		arrange func(*headNode)
		want    []string
	}{
		"linear":              {conf: plainConf + "selecttype=select/linear\n", want: []string{"slurm.conf:5: ", "empty the queue"}},
		"linear by default":   {conf: "NodeName=a\n", want: []string{"select/linear", "SelectType=select/cons_tres"}},
		"all nodes":           {conf: plainConf + "PartitionName=DEFAULT \\\n nodes=all\nNodeSet=s Nodes=ALL", want: []string{"slurm.conf:5: ", "slurm.conf:7: ", "Nodes=metal[1-2]"}},
		"dormant SuspendTime": {conf: plainConf + "SuspendTime=600\n", want: []string{"slurm.conf:5: ", "nothing to wake them"}},
		"unknown user":        {conf: plainConf + "SlurmUser=no-such-user\n", want: []string{"slurm.conf:5: ", "no user no-such-user"}},
		"missing include":     {conf: plainConf + "Include absent.conf\n", want: []string{"slurm.conf:5: ", "absent.conf"}},
		"not a controller":    {conf: plainConf + "SlurmctldHost=elsewhere1\nSlurmctldHost=elsewhere2\n", want: []string{"--controller"}},
		"old Slurm":           {plainConf, func(h *headNode) { h.steer("release", "21.08.5") }, []string{"21.08", "upgrade"}},
		"no distribution":     {plainConf, func(h *headNode) { h.settings.Configless = false }, []string{"--configless", "--shared-dir", "--sync-command"}},
		"an include that configless can't serve": {
			plainConf + "include more/site.conf\n", func(h *headNode) { h.write("etc/slurm/more/site.conf", "") }, []string{"slurm.conf:5: ", "--shared-dir"},
		},
		"a QOS that slurmctld exits on": {
			plainConf + "PartitionName=rush AllowQos=high\n", func(h *headNode) { h.steer("release", "25.11.7") }, []string{"partition rush: AllowQos names high", "slurm.conf:5"},
		},
		"AutoDetect":        {plainConf, func(h *headNode) { h.write("etc/slurm/gres.conf", "\nAutoDetect=nvml\n") }, []string{"gres.conf:2: ", "NodeName="}},
		"our file's name":   {plainConf, func(h *headNode) { h.write("etc/slurm/nodewake.conf", "NodeName=x\n") }, []string{"rename yours"}},
		"select parameters": {plainConf, func(h *headNode) { h.settings.SelectTypeParameters = "CR_CPU\nNodeName=x" }, []string{"--select-type-parameters"}},
		"an unapplied edit": {plainConf, func(h *headNode) { h.showNode("retired1", "ALLOCATED") }, []string{"retired1", "would end its jobs"}},
		"a file outside the root": {plainConf, func(h *headNode) {
			h.steer("real.conf", "GresTypes=nic\n")
			h.write(slurmConf, h.read(slurmConf)+"Include "+h.bin+"/real.conf\n")
		}, []string{"real.conf: ", "outside --root"}},
		"no shared state folder": {
			plainConf + "SlurmctldHost=localhost\nSlurmctldHost=b\nStateSaveLocation=/absent\n", nil, []string{"slurm.conf:7: ", "no_root_squash"},
		},
		"clashing names": {
			plainConf + "NodeName=metal-n-[9-12]\n",
			func(h *headNode) {
				h.withPolicy(`{"partition": "metal", "pools": [{"name": "n", "instance_type": "c7a.large"}]}`)
			},
			[]string{"slurm.conf:4: ", "partition metal", "slurm.conf:5: ", "node metal-n-10", "rename"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHeadNode(t, "22.05.8", c.conf)
			if c.arrange != nil {
				c.arrange(h)
			}
			before := h.files()
			wantError(t, h.install(), c.want...)
			h.wantFiles(before)
			if calls := h.calls(); calls != "" {
				t.Errorf("it ran:\n%s", calls)
			}
		})
	}
}

func TestANodeSetThatTakesOurNodesIsNoted(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf+"NodeSet=intel Feature=x86_64\nNodeSet=old Feature=haswell\n")
	h.withPolicy(cloudPolicy)
	must(t, h.install())
	if wantIn(t, h.notes, "slurm.conf:5: NodeSet intel"); strings.Contains(h.notes, "haswell") {
		t.Errorf("the notes are:\n%s", h.notes)
	}
}

func TestWaysToDistribute(t *testing.T) {
	h := newHeadNode(t, "24.11.5", plainConf)
	h.settings.Configless = false
	h.write("etc/exports", h.path("etc")+" 10.0.0.0/16(ro)\n")
	must(t, h.install())
	must(t, h.uninstall())

	h.write("shared/.keep", "")
	h.settings.SharedDir, h.settings.SyncCommand = h.path("shared"), h.bin+"/systemctl copy"
	h.calls()
	must(t, h.install())
	wantIn(t, h.read(slurmConf)+h.read("etc/slurm/gres.conf"), "\nInclude /shared/nodewake.conf\n", "\nInclude /shared/nodewake-gres.conf\n")
	wantIn(t, h.read("shared/nodewake.conf"), "NodeName=nodewake-placeholder")
	wantIn(t, h.calls(), "systemctl copy\n"+quiesced+"systemctl restart slurmctld\nscontrol reconfigure\n")
}

func TestSelectTypeParametersChangeOnlyWhenTold(t *testing.T) {
	h := newHeadNode(t, "22.05.8", "SelectTypeParameters=CR_CPU\n"+plainConf)
	before := h.files()
	must(t, h.install())
	wantIn(t, h.read(slurmConf), "\nSelectTypeParameters=CR_CPU\n")
	h.settings.SelectTypeParameters = "CR_CPU_Memory"
	must(t, h.install())
	wantIn(t, h.read(slurmConf), "\nSelectTypeParameters=CR_CPU_Memory\n")
	must(t, h.uninstall())
	h.wantFiles(before)
}

func TestAHookIsNeverChainedToItself(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	hooks := h.path("usr/local/libexec/nodewake")
	h.write(slurmConf, h.read(slurmConf)+"ResumeProgram="+hooks+"/resume\nPrologSlurmctld="+hooks+"/prolog\nInclude nodewake.conf\n")
	h.write("usr/local/libexec/nodewake/prolog", "#!/bin/sh\nexec nodewake-hook --site-prolog /site/prolog prolog\n")
	must(t, h.install())
	manifest, _, err := install.ReadManifest(h.host.Root)
	if want := (install.SitePrograms{"PrologSlurmctld": {"/site/prolog"}}); err != nil || !cmp.Equal(manifest.SitePrograms, want) {
		t.Errorf("the site's programs are %v, want %v; error %v", manifest.SitePrograms, want, err)
	}
	if conf := h.read(slurmConf); strings.Count(conf, "Include nodewake.conf") != 1 {
		t.Errorf("slurm.conf is:\n%s", conf)
	}
}

func TestTheSitesPrologRunsWithoutOurProgram(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf+"PrologSlurmctld=/bin/false\n")
	must(t, h.install())
	must(t, os.Remove(h.host.Program))
	prolog := func() int {
		cmd := exec.Command(h.path("usr/local/libexec/nodewake/prolog"))
		_ = cmd.Run()
		return cmd.ProcessState.ExitCode()
	}
	refused := prolog()
	h.replace("usr/local/libexec/nodewake/prolog", "/bin/false", "/bin/true")
	if passed := prolog(); refused != 1 || passed != 0 {
		t.Errorf("the prolog exits with %d and %d, want the site's 1 and 0", refused, passed)
	}
}

func TestTheUnitKeepsCommandsAsText(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	h.host.Live = false
	h.settings.SyncCommand, h.settings.AWSProfile = "for h in $HOSTS; do echo \"100%\" \\; done\nUser=x", "on prem"
	must(t, h.install())
	wantIn(t, h.read("etc/systemd/system/"+install.Unit),
		` "--sync-command=for h in $$HOSTS; do echo \"100%%\" \\; done\nUser=x"`+"\n", "\nEnvironment=\"AWS_PROFILE=on prem\"\n", "\nEnvironmentFile=-/etc/nodewake/agent.env\n")
}
