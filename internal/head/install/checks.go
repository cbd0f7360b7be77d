package install

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
)

const (
	oldestVersion       = 2205
	consTresDefaultFrom = 2311
	howToLeaveLinear    = "Slurm loses every job when that changes, so empty the queue, set SelectType=select/cons_tres, and restart slurmctld and every slurmd"
)

// check collects every reason to refuse the install.
func (s *installer) check() {
	if s.version < oldestVersion {
		s.refuse("Slurm "+s.version.String(), "nodewake needs 22.05 or later; upgrade Slurm")
	}
	s.checkSelect()
	s.checkAllNodes()
	s.checkNames()
	s.noteSets()
	s.checkSuspendTime()
	s.checkAutoDetect()
	s.checkDistribution()
	s.checkSlurmUser()
	s.checkStateFolder()
}

// placeOf is where a key is set, or would be.
func (s *installer) placeOf(key string) string {
	if setting, set := s.conf.Last(key); set {
		return setting.Line.Place()
	}
	return s.SlurmConf
}

func (s *installer) checkSelect() {
	plugin := s.conf.Get("SelectType")
	linearByDefault := plugin == "" && s.version < consTresDefaultFrom
	if isLinear(plugin) || linearByDefault {
		s.refuse(s.placeOf("SelectType"), "the cluster uses select/linear, which gives each job whole nodes; %s", howToLeaveLinear)
	}
	resources := []string{"cr_cpu", "cr_cpu_memory", "cr_core", "cr_core_memory", "cr_socket", "cr_socket_memory"}
	if items := strings.Split(strings.ToLower(s.SelectTypeParameters), ","); s.SelectTypeParameters != "" &&
		!slices.ContainsFunc(items, func(item string) bool { return slices.Contains(resources, item) }) {
		s.refuse("--select-type-parameters", "%q names nothing to allocate; give the whole value, such as CR_CPU_Memory", s.SelectTypeParameters)
	}
}

func isLinear(plugin string) bool { return strings.HasSuffix(strings.ToLower(plugin), "linear") }

func (s *installer) checkAllNodes() {
	var lists []string
	for _, line := range s.conf {
		if list := line.Get("NodeName"); list != "" && !strings.EqualFold(list, "DEFAULT") {
			lists = append(lists, list)
		}
	}
	for _, line := range s.conf {
		if name := cmp.Or(line.Get("PartitionName"), line.Get("NodeSet")); name != "" && strings.EqualFold(line.Get("Nodes"), "ALL") {
			s.refuse(line.Place(), "%s has Nodes=ALL, so its jobs would start nodewake's instances; list its own nodes, as in Nodes=%.200s",
				name, cmp.Or(strings.Join(lists, ","), `""`))
		}
	}
}

// ourLines are those that the include file has, and those that the policies will give it.
func (s *installer) ourLines() conffile.Config {
	return conffile.Parse(s.includeFile(), s.include.text+"\n"+string(slurmconf.Render(s.Policies)))
}

// noteSets refuses nothing, since a site may well mean to share the nodes.
func (s *installer) noteSets() {
	for _, set := range s.conf.SetsWith(s.ourLines().Features()) {
		s.note("%s: NodeSet %s takes every node with the feature %s, nodewake's too, so its partitions' jobs would start instances. If you don't want that, list its nodes.",
			set.Place(), set.Get("NodeSet"), set.Get("Feature"))
	}
}

// notePolicyLookups refuses nothing, since only the agent brings a policy into Slurm.
func (s *installer) notePolicyLookups(ctx context.Context, c slurmctld.Controller) {
	running := conffile.Parse(s.includeFile(), s.include.text)
	next := conffile.Parse(s.includeFile(), string(slurmconf.Render(s.Policies)))
	if err := c.CheckLookups(ctx, s.conf, running, next); err != nil {
		s.note("For now the agent will refuse the policies: %v.", err)
	}
}

func (s *installer) checkNames() {
	if text, _ := os.ReadFile(s.includeFile()); len(conffile.Parse("", string(text))) > 0 && !strings.HasPrefix(string(text), "# Written by nodewake") {
		s.refuse(s.includeFile(), "nodewake needs this name for a file of its own; rename yours")
		return
	}
	ours, theirs := s.ourLines(), s.conf.Nodes()
	ourNodes, ourSets := ours.Nodes(), ours.Named("NodeSet")
	reported := map[*conffile.Line]bool{}
	clash := func(line *conffile.Line, kind, name string) {
		if !reported[line] {
			reported[line] = true
			s.refuse(line.Place(), "nodewake's policies also have the name of %s %s, and slurmctld wouldn't start with both; rename the partition or pool in the policy", kind, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		if ourNodes[name] != nil || ourSets[string(name)] != nil {
			clash(theirs[name], "node", string(name))
		}
	}
	for _, key := range []string{"PartitionName", "NodeSet"} {
		named, ourNamed := s.conf.Named(key), ours.Named(key)
		for _, name := range slices.Sorted(maps.Keys(named)) {
			if ourNamed[name] != nil {
				clash(named[name], strings.Replace(key, "PartitionName", "partition", 1), name)
			}
		}
	}
}

// checkSuspendTime finds a SuspendTime that has no effect yet, because slurm.conf has no
// SuspendProgram or ResumeProgram, and that our hooks would turn on.
func (s *installer) checkSuspendTime() {
	if s.hasAutoscaler() && len(s.programs[suspendKey]) > 0 {
		return
	}
	for _, line := range s.conf {
		value := strings.ToUpper(line.Get("SuspendTime"))
		if global, _ := s.conf.Last("SuspendTime"); line.Get("PartitionName") == "" && line.Place() != global.Line.Place() {
			continue
		}
		if !slices.Contains([]string{"", "INFINITE", "UNLIMITED", "NONE"}, value) && !strings.HasPrefix(value, "-") {
			s.refuse(line.Place(), "once nodewake turns power saving on, SuspendTime=%s would put your own nodes to sleep with nothing to wake them; remove it", value)
		}
	}
}

func (s *installer) checkAutoDetect() {
	if setting, set := s.gres.Last("AutoDetect"); set && setting.Line.Get("Name") == "" && !strings.EqualFold(setting.Value, "off") {
		s.refuse(setting.Line.Place(), "this AutoDetect would also apply to nodewake's nodes, and slurmctld then exits; start the line with NodeName= and your GPU nodes")
	}
}

// checkRunning returns the settings of a slurmctld that may be restarted, or
// nil. A restart also brings in any other edit of the files since the last restart.
func (s *installer) checkRunning(ctx context.Context, c slurmctld.Controller) map[string]string {
	if !s.Live {
		return nil
	}
	if !c.Up(ctx) {
		s.note("slurmctld isn't running here, and is left stopped. It takes up the changes when it starts.")
		return nil
	}
	running, err := c.Slurm().Settings(ctx)
	if err != nil {
		s.refuse("slurmctld", "%v; try again when it answers", err)
		return nil
	}
	if isLinear(running["SelectType"]) && !isLinear(s.conf.Get("SelectType")) && s.conf.Get("SelectType") != "" {
		s.refuse("slurmctld", "it still runs with select/linear; %s", howToLeaveLinear)
	}
	refused := len(s.refusals)
	s.checkJobsSurvive(ctx, c, s.next())
	if len(s.refusals) > refused && s.include.blank() {
		s.refuse(s.includeFile(), "it has no nodes; if those are nodewake's, %s", PutIncludeBack)
	}
	return running
}
