package install

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/head/failover"
	"github.com/nodewake/nodewake/internal/head/hook"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/text"
)

const (
	completionKey = "JobCompType"
	// ScriptPlugin is the JobCompType that runs JobCompLoc at each job's end.
	ScriptPlugin = "jobcomp/script"
	// NoPlugin is the default JobCompType.
	NoPlugin = "jobcomp/none"
)

// CompletionPlugin is a config's JobCompType, in its long form.
func CompletionPlugin(conf conffile.Config) string {
	return "jobcomp/" + strings.TrimPrefix(cmp.Or(strings.ToLower(conf.Get(completionKey)), NoPlugin), "jobcomp/")
}

// hooksJobEnds is false where the site uses another plugin. Slurm takes only one, and only a script can be chained.
func (s *installer) hooksJobEnds() bool {
	return slices.Contains([]string{NoPlugin, ScriptPlugin}, CompletionPlugin(s.conf))
}

// setHookKeys are the keys of slurm.conf that get our hooks.
func (s *installer) setHookKeys() []string {
	return slices.DeleteFunc(hookKeys(), func(key string) bool { return key == jobEndKey && !s.hooksJobEnds() })
}

func (s *installer) adviseJobEnds() {
	if !s.hooksJobEnds() {
		s.note("%s: %s=%s stays, so nodewake has no hook at a job's end. `nodewake cost` will lack a job that Slurm purges, after MinJobAge, while the agent is stopped.",
			s.placeOf(completionKey), completionKey, s.conf.Get(completionKey))
	}
}

// jobEndScript runs the site's script itself, with Slurm's own environment, so that it runs whatever becomes of nodewake.
func (s *installer) jobEndScript() string {
	dir, variables := s.Root.stateDir(), "PATH="+text.ShellQuote(unitPath())+" SLURM_CONF="+text.ShellQuote(s.SlurmConf)
	if len(s.conf.Controllers()) > 1 {
		variables += " " + hook.AgentDirVariable + "=" + text.ShellQuote(dir)
		dir = failover.JournalDir(failover.SharedDir(s.conf))
	}
	words := s.hookCommand()
	words[0] = text.ShellQuote(words[0])
	words = append(words, "--state-dir", text.ShellQuote(dir), "--include-file", text.ShellQuote(s.includeFile()), hook.JobEnd)
	script := "#!/bin/sh\n" + ownHeader + "(\nexport " + variables + "\nexec " + strings.Join(words, " ") + "\n)\n"
	for _, program := range s.programs[jobEndKey] {
		script += "exec " + text.ShellQuote(program) + "\n"
	}
	return script
}

// withoutLoneScriptPlugin is for a hook that was set by hand, or has lost its comment. If
// the site has no script to put back, the plugin must go too: slurmctld won't start without one.
func (d *draft) withoutLoneScriptPlugin(slurmConf string, conf conffile.Config, root Root, known SitePrograms) (conffile.Config, error) {
	plugin, _ := conf.Last(completionKey)
	script := conf.Get(jobEndKey)
	isLone := (script == root.hook(jobEndKey) && known.last(jobEndKey) == "") || script == ""
	if CompletionPlugin(conf) != ScriptPlugin || !isLone {
		return conf, nil
	}
	d.edit(plugin.Line.Path, func(text string) string { return withRaw(text, plugin, "") })
	return d.config(slurmConf)
}
