package headcheck_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/admin/doctor"
	"github.com/nodewake/nodewake/internal/admin/doctor/doctortest"
	"github.com/nodewake/nodewake/internal/admin/doctor/headcheck"
	"github.com/nodewake/nodewake/internal/head/hook"
	"github.com/nodewake/nodewake/internal/head/install"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// site is a healthy head node, until a test spoils a part.
type site struct {
	t                  *testing.T
	dir                string
	running, partition map[string]string
	policy             policy.Partition
	reply              doctor.Reply
	hosts              map[string][]string
	slurmErr, cloudErr error
}

func (s *site) Version(context.Context) (slurmctld.Version, error)  { return 2205, nil }
func (s *site) Settings(context.Context) (map[string]string, error) { return s.running, s.slurmErr }

func (s *site) PartitionSettings(context.Context) ([]map[string]string, error) {
	return []map[string]string{s.partition}, s.slurmErr
}

func (s *site) must(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, text string) {
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.must(os.WriteFile(s.path(name), []byte(text), 0o755))
}

func (s *site) edit(name, old, with string) {
	text, err := os.ReadFile(s.path(name))
	s.must(err)
	s.write(name, strings.Replace(string(text), old, with, 1))
}

func newSite(t *testing.T) *site {
	s := &site{
		t: t, dir: t.TempDir(), hosts: map[string][]string{"head": {"10.0.0.1"}, "p-n-1": {"10.0.0.2"}, "p-n-1.eda.internal": {"10.0.0.2"}},
		partition: map[string]string{"PartitionName": "p", "Nodes": "p-n-[1-10]", "DefMemPerCPU": "1800"},
		running: map[string]string{
			"SLURM_VERSION": "22.05.8", "SelectType": "select/cons_tres", "SelectTypeParameters": "CR_CPU_MEMORY", "PrivateData": "cloud",
			"SlurmctldParameters": "cloud_reg_addrs", "SchedulerParameters": "batch_sched_delay=0", "GresTypes": "gpu", "TreeWidth": "65533",
			"ResumeRate": "0 nodes/min", "SuspendRate": "0 nodes/min", "SuspendTimeout": "3600 sec", "KillWait": "110 sec",
			"SlurmctldPort": "6820-6829", "SlurmUser": "slurm(401)", "Prolog": "(null)",
		},
		reply: doctor.Reply{Names: doctor.Names{Domain: "eda.internal", Addresses: map[lifecycle.NodeName]string{"p-n-1": "10.0.0.2"}}},
	}
	docs, err := policy.Read(catalog.Builtin(), policy.File{Data: []byte(`{"partition": "p", "pools": [{"name": "n", "instance_type": "g4dn.xlarge"}]}`)})
	s.must(err)
	s.policy = docs[0].Partition
	conf := "SlurmctldHost=head\nGresTypes=gpu\nJobCompType=jobcomp/script\nInclude nodewake.conf\n"
	for key, kind := range map[string]string{
		"ResumeProgram": "resume", "SuspendProgram": "suspend", "ResumeFailProgram": "resume-fail", "PrologSlurmctld": "prolog", "JobCompLoc": "job-end",
	} {
		s.write(kind, fmt.Sprintf("#!/bin/sh\nexec '%s' --state-dir '%s' %s \"$@\"\n", s.path("my bin/nodewake-hook"), s.dir, kind))
		conf, s.running[key] = conf+key+"="+s.path(kind)+"\n", s.path(kind)
	}
	s.write("my bin/nodewake-hook", "")
	s.write("slurm.conf", conf)
	s.write("nodewake.conf", string(slurmconf.Render([]policy.Partition{s.policy})))
	s.write("gres.conf", "Include nodewake-gres.conf\n")
	agent, err := hook.Listen(s.dir)
	s.must(err)
	t.Cleanup(func() { _ = agent.Close() })
	return s
}

func (s *site) examine() []doctor.Finding {
	head, findings := headcheck.Host{
		Name: "head.example", Root: install.Root(s.dir), SlurmConf: s.path("slurm.conf"), ResolvConf: s.path("resolv.conf"),
		Slurm:   func(string) headcheck.Slurm { return s },
		Resolve: func(_ context.Context, name string) ([]string, error) { return s.hosts[name], nil },
	}.Find(s.t.Context())
	if head == nil {
		return findings
	}
	return head.Examine(s.t.Context(), time.Minute, headcheck.Cloud{
		Reply: func() (doctor.Reply, error) { return s.reply, s.cloudErr },
		Partitions: func() ([]record.Partition, error) {
			return []record.Partition{{Name: "p", Digest: "1", Policy: s.policy}}, s.cloudErr
		},
	})
}

func TestEachFinding(t *testing.T) {
	set := func(pairs ...string) func(*site) {
		return func(s *site) {
			for i := 0; i < len(pairs); i += 2 {
				s.running[pairs[i]] = pairs[i+1]
			}
		}
	}
	twoPrices := func(version string) func(*site) {
		return func(s *site) {
			set("SLURM_VERSION", version, "SlurmctldParameters", "cloud_reg_addrs,power_save_interval=0")(s)
			s.edit("nodewake.conf", "NodeName=p-n-[1-10]", "NodeName=p-n-10 Weight=2\nNodeName=p-n-[1-9]")
		}
	}
	const parameters = "SlurmctldParameters"
	configless := func(headNode string) func(*site) {
		return func(s *site) {
			s.reply.Names.HeadNode, s.running[parameters] = headNode, "cloud_reg_addrs,enable_configless"
		}
	}
	// shared gives a key a value in an exported folder, which has the script prolog.d/site.
	shared := func(key, value string, more ...func(*site)) func(*site) {
		return func(s *site) {
			s.write("etc/exports", s.dir+" *(rw)\n")
			s.write("prolog.d/site", "#!/bin/sh\n")
			s.running[key] = s.path(value)
			for _, spoil := range more {
				spoil(s)
			}
		}
	}
	for wanted, spoil := range map[string]func(*site){
		"hooks ok |agent ok |include ok |names ok resolve to their instances": set(),
		"head-node skipped isn't among":                                       func(s *site) { s.edit("slurm.conf", "=head", "=other") },
		"head-node failed gone.conf":                                          func(s *site) { s.edit("slurm.conf", "GresTypes=gpu", "Include gone.conf") },
		"slurm failed refused|settings skipped |hooks ok |agent ok ":          func(s *site) { s.slurmErr = errors.New("refused") },
		"names skipped |include skipped |hooks ok ":                           func(s *site) { s.cloudErr = errors.New("no way") },

		"slurm failed 21.08 is older":                                                          set("SLURM_VERSION", "21.08.8"),
		"slurm warning only half the vCPUs":                                                    set("SLURM_VERSION", "23.11.4", "TaskPlugin", "task/cgroup,task/affinity", parameters, "power_save_interval=0"),
		"slurm warning 27.11 is newer":                                                         set("SLURM_VERSION", "27.11.0", parameters, "power_save_interval=0"),
		"settings failed PrivateData":                                                          set("PrivateData", "none"),
		"settings failed cloud_reg_addrs":                                                      set(parameters, "(null)"),
		"settings warning power_save_interval adds up to 10":                                   set("SLURM_VERSION", "24.11.5", "PrivateData", "none", parameters, "(null)", "TreeWidth", "16"),
		"settings warning TreeWidth=50|settings warning past 60":                               set("TreeWidth", "50", "SuspendRate", "60 nodes/min"),
		"settings warning up to 30 s":                                                          set(parameters, "cloud_dns,power_save_min_interval=30,idle_on_node_suspend"),
		"settings warning KillWait is 30 s":                                                    set("KillWait", "30 sec"),
		"settings warning max_powered_nodes":                                                   set(parameters, "cloud_reg_addrs,max_powered_nodes=4"),
		"packing failed select/linear":                                                         set("SelectType", "select/linear"),
		"packing warning cons_res|packing warning CR_Socket":                                   set("SelectType", "select/cons_res", "SelectTypeParameters", "CR_SOCKET"),
		"packing warning LLN=NO|packing warning ExclusiveUser=NO":                              func(s *site) { s.partition["LLN"], s.partition["ExclusiveUser"] = "YES", "YES" },
		"packing warning a small srun, salloc or --no-requeue job can start an expensive node": twoPrices("22.05.8"),
		"packing ok ":                            twoPrices("23.02.7"),
		"packing warning gives each job a whole": func(s *site) { s.partition["Exclusive"] = "NODE" },
		"packing warning keeps users' jobs":      func(s *site) { s.partition["Exclusive"] = "USER" },
		"packing warning NodeSet intel": func(s *site) {
			s.edit("slurm.conf", "\nSuspendProgram=", "\nNodeSet=intel Feature=x86_64\nSuspendProgram=")
		},
		"gres failed GresTypes":                   set("GresTypes", "(null)"),
		"gres failed doesn't include":             func(s *site) { s.write("gres.conf", "") },
		"include failed doesn't include":          func(s *site) { s.edit("slurm.conf", "Include", "#Include") },
		"include failed is missing":               func(s *site) { s.must(os.Remove(s.path("nodewake.conf"))) },
		"include failed lacks p-n-10":             func(s *site) { s.edit("nodewake.conf", "NodeName=p-n-[1-10]", "NodeName=p-n-[1-9]") },
		"include failed no partition with p-n-10": func(s *site) { s.partition["Nodes"] = "p-n-[1-9]" },
		"include skipped some nodes wait": func(s *site) {
			s.reply.Lingering = true
			s.edit("nodewake.conf", "CoresPerSocket=1", "CoresPerSocket=4")
		},
		"include skipped has yet to write":                         func(s *site) { s.reply.Applying, s.partition["Nodes"] = true, "" },
		"hooks failed slurmctld runs with SuspendProgram=/bin/own": set("SuspendProgram", "/bin/own"),
		"hooks failed has mode 644":                                func(s *site) { s.must(os.Chmod(s.path("prolog"), 0o644)) },
		"hooks failed which is missing":                            func(s *site) { s.edit("suspend", "my bin", "gone") },
		"hooks failed doesn't run nodewake's suspend":              func(s *site) { s.edit("suspend", "exec", "#exec") },
		"hooks failed SuspendProgram isn't set": func(s *site) {
			s.edit("slurm.conf", "\nSuspendProgram=", "\n#")
			s.running["SuspendProgram"] = "(null)"
		},
		"hooks warning waits up to 30 s": func(s *site) { s.write("prolog", "#!/bin/sh\n") },
		"hooks ok all four": func(s *site) {
			set("PrologSlurmctld", "", "PrologSlurmctld[0]", s.path("prolog"), "PrologSlurmctld[1]", s.path("gres.conf"))(s)
		},
		"hooks warning was edited|include failed the agent writes /shared": func(s *site) {
			s.write("etc/nodewake/install.json", fmt.Sprintf(`{"format": 1, "include_file": "/shared/nodewake.conf", "files": {%q: "0"}}`, s.path("resume")))
		},
		"agent warning another version": func(s *site) {
			s.write("bin/nodewake", "#!/bin/sh\necho nodewake v2\n")
			s.write("bin/nodewake-agent", "#!/bin/sh\necho nodewake-agent v1\n")
			s.write("etc/nodewake/install.json", fmt.Sprintf(`{"format": 1, "program": %q}`, s.path("bin/nodewake")))
		},
		"agent failed no agent listens": func(s *site) { s.must(os.Remove(s.path("agent.sock"))) },
		"agent skipped stands by": func(s *site) {
			s.edit("slurm.conf", "SlurmctldHost=head", "SlurmctldHost=first(10.0.0.9)\nSlurmctldHost=head\nStateSaveLocation="+s.dir)
			s.write("heartbeat", strings.Repeat("\x00", 16))
			s.write("etc/nodewake/install.json", `{"format": 1, "settings": {"controller": "head"}}`)
		},

		"joining ok TCP 6820-6829, and have the user slurm(401)": configless("head:6829"),
		"joining failed head_node=head:6820":                     configless("head"),
		"joining failed install --configless":                    func(s *site) { s.reply.Names.HeadNode = "head:6820" },
		"joining failed can't serve pcluster/custom.conf": func(s *site) {
			configless("head:6820")(s)
			s.write("pcluster/custom.conf", "")
			s.edit("slurm.conf", "GresTypes=gpu", "GresTypes=gpu\ninclude pcluster/custom.conf")
		},

		"scripts ok no script": set(),
		"scripts ok Prolog /image/a; Prolog /image/b.d/*; TaskProlog /image/c; HealthCheckProgram /image/nhc": set(
			"Prolog[0]", "/image/a", "Prolog[1]", "/image/b.d/*", "TaskProlog", "/image/c", "HealthCheckProgram", "/image/nhc"),
		"scripts ok prolog.d/site":                 shared("Prolog", "prolog.d/*", func(s *site) { s.must(os.WriteFile(s.path("prolog.d/.hidden"), nil, 0o644)) }),
		"scripts failed matches no file":           shared("Epilog[0]", "epilog.d/*"),
		"scripts failed README, which nodes share": shared("Prolog", "prolog.d/*", func(s *site) { s.must(os.WriteFile(s.path("prolog.d/README"), nil, 0o644)) }),
		"scripts failed every job fails":           shared("TaskProlog", "absent"),
		"scripts warning HealthCheckProgram":       shared("HealthCheckProgram", "absent"),
		"scripts failed 90_check is ParallelCluster's": shared("Prolog[0]", "prolog.d/*", func(s *site) {
			s.write("pcluster/.slurm_plugin/check", "#!/bin/sh\n")
			s.must(os.Symlink(s.path("pcluster/.slurm_plugin/check"), s.path("prolog.d/90_check")))
		}),

		"chargeback ok each job's end":              func(*site) {},
		"chargeback warning no hook runs":           func(s *site) { s.edit("slurm.conf", "JobCompType=jobcomp/script", "") },
		"chargeback warning jobcomp/filetxt":        func(s *site) { s.edit("slurm.conf", "jobcomp/script", "jobcomp/filetxt") },
		"chargeback warning doesn't run nodewake's": func(s *site) { s.write("job-end", "#!/bin/sh\n") },
		"chargeback warning doesn't run JobCompLoc": set("JobCompLoc", "(null)"),
		"chargeback warning 2 MB of jobs wait":      func(s *site) { s.write("jobs.jsonl", strings.Repeat("\n", 2<<20)) },
		"chargeback failed won't start":             func(s *site) { s.must(os.Remove(s.path("job-end"))) },

		"names failed SlurmctldHost, head,":   func(s *site) { delete(s.hosts, "head") },
		"names failed head_node, typo,":       configless("typo:6820"),
		"names failed names=route53":          func(s *site) { s.reply.Names.Domain, s.running[parameters] = "", "cloud_dns" },
		"names failed only with its domain":   func(s *site) { s.hosts["p-n-1"], s.running[parameters] = nil, "cloud_dns" },
		"names warning resolves to 10.9.9.9":  func(s *site) { s.hosts["p-n-1"] = []string{"10.9.9.9"} },
		"names warning internal doesn't reso": func(s *site) { s.hosts["p-n-1"], s.hosts["p-n-1.eda.internal"] = nil, nil },
		"names warning doesn't search":        func(s *site) { s.reply.Names.Addresses = nil },
		"names ok no node is up": func(s *site) {
			s.reply.Names.Addresses = nil
			s.write("resolv.conf", "search a.example eda.internal.\n")
		},
	} {
		t.Run(regexp.MustCompile(`\W+`).ReplaceAllString(wanted, "-"), func(t *testing.T) {
			s := newSite(t)
			spoil(s)
			doctortest.Want(t, s.examine(), strings.Split(wanted, "|")...)
		})
	}
}
