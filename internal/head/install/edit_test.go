package install

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
)

func TestAnyConfigIsMergedAndComesBackByteForByte(t *testing.T) {
	pairs := rapid.SampledFrom([]string{
		"SlurmctldParameters=a,b=1", `slurmctldparameters = "cloud_dns"`, "SchedulerParameters=x,\\\ny", "PrivateData=jobs,", `GresTypes=""`, "TreeWidth=7",
		`ResumeProgram="/my programs/re\#sume"`, "SuspendTimeout=9", "RESUMERATE=1", "PrologSlurmctld=/a", "PrologSlurmctld=\\\n/b", "Other=1",
		"NodeName=DEFAULT", "PartitionName=p SuspendTimeout=5",
	})
	lines := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(pairs, 0, 3).Draw(t, "pairs"), rapid.SampledFrom([]string{" ", "\t", " \\\n "}).Draw(t, "gap")) +
			rapid.SampledFrom([]string{"", " # TreeWidth=1", "\r"}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		original := strings.Join(rapid.SliceOf(lines).Draw(t, "lines"), "\n")
		file := &change{path: "/absent/slurm.conf", after: content{exists: true, text: original}}
		s := &installer{Settings: Settings{SlurmConf: file.path}, draft: &draft{files: []*change{file}}}
		s.version = rapid.SampledFrom([]slurmctld.Version{2205, 2411}).Draw(t, "release")
		s.conf, _ = s.draft.config(file.path)
		s.programs = programsOf(s.conf, s.version)
		if err := s.draftSlurmFiles(); err != nil {
			t.Fatal(err)
		}
		merged, _ := s.draft.config(file.path)
		for _, want := range s.wanted() {
			if got := merged.Get(want.key); got != want.value {
				t.Errorf("%s is %q, want %q, in:\n%s", want.key, got, want.value, file.after.text)
			}
		}
		if got := undo(file.after.text); got != original {
			t.Errorf("undoing\n%s\ngave\n%q\nwant\n%q", file.after.text, got, original)
		}
	})
}

func TestAnIncludeFileIsBlankOnlyIfSlurmFindsNoNodeInIt(t *testing.T) {
	for text, want := range map[string]bool{
		"":                            true,
		string(slurmconf.Render(nil)): true,
		"# NodeName=p-n-[1-4]\n":      true,
		"NodeName=DEFAULT CPUs=2\n":   true,
		"NodeName=p-n-[1-4]\n":        false,
		"nodename = p-n-[1-4]\n":      false,
	} {
		if got := (include{text: text}).blank(); got != want {
			t.Errorf("%q is blank: %t, want %t", text, got, want)
		}
	}
}
