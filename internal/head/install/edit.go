package install

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// Each edit of a site's file leaves a comment that is enough to undo it. So it
// can be undone after the admin's own edits, and on a controller that only got a copy.
const (
	setMark     = "# nodewake set "
	includeMark = "# nodewake added this Include, which must stay above any DEFAULT line\n"
	gresMark    = "# nodewake added this Include\n"
	chainedMark = "# nodewake's prolog runs this: "
)

func listKeys() []string {
	return []string{"SlurmctldParameters", "SchedulerParameters", "PrivateData", "GresTypes"}
}

// addedLines sets a key that the site doesn't.
func addedLines(key, value string) string {
	return fmt.Sprintf("%s%s to %q\n%[2]s=%[4]s\n", setMark, key, value, conffile.Quote(value))
}

// withValue changes a setting in place.
func withValue(text string, s conffile.Setting, value string) string {
	comment := fmt.Sprintf("%s%s to %q (was %q)\n", setMark, s.Key, value, text[s.ValueStart:s.End])
	return text[:s.Line.Start] + comment + text[s.Line.Start:s.ValueStart] + conffile.Quote(value) + text[s.End:]
}

// withoutLine turns a line into a comment.
func withoutLine(text string, line conffile.Line) string {
	var commented strings.Builder
	for physical := range strings.Lines(text[line.Start:line.End]) {
		commented.WriteString(chainedMark + physical)
	}
	return text[:line.Start] + commented.String() + text[line.End:]
}

// undo takes nodewake's edits out of a file. If nobody else has changed it, that gives its original bytes.
func undo(text string) string {
	const quoted = `("(?:[^"\\\n]|\\.)*")`
	comment := regexp.MustCompile(`(?m)^` + setMark + `(\w+) to ` + quoted + `(?: \(was ` + quoted + `\))?\r?\n`)
	for at := comment.FindStringIndex(text); at != nil; at = comment.FindStringIndex(text) {
		parts := comment.FindStringSubmatch(text)
		ours, _ := strconv.Unquote(parts[2])
		was, _ := strconv.Unquote(parts[3])
		text = undoValue(text[:at[0]]+text[at[1]:], at[0], parts[1], ours, was)
	}
	for _, line := range slices.Backward(conffile.Parse("", text)) {
		if isOurInclude(line.Include) {
			text = text[:line.Start] + text[line.End:]
		}
	}
	return strings.NewReplacer(includeMark, "", gresMark, "", chainedMark, "").Replace(text)
}

func isOurInclude(name string) bool {
	return slices.Contains([]string{includeName, slurmconf.GresFile}, filepath.Base(name))
}

// undoValue keeps what the admin has made of a value since. was is as the file
// had it, quotes and all, and empty for a key that we added.
func undoValue(text string, from int, key, ours, was string) string {
	all := conffile.Config(conffile.Parse("", text)).All(key)
	if len(all) == 0 {
		return text
	}
	s := all[len(all)-1]
	// Of a line that has the key twice, the last is the one that was changed.
	if next := slices.IndexFunc(all, func(s conffile.Setting) bool { return s.Start >= from }); next >= 0 {
		s, _ = conffile.Config{all[next].Line}.Last(key)
	}
	switch {
	case s.Value == ours:
		return withRaw(text, s, was)
	case slices.ContainsFunc(listKeys(), s.Is):
		theirs := strings.Split(conffile.Config(conffile.Parse("", key+"="+was)).Get(key), ",")
		kept := slices.DeleteFunc(strings.Split(s.Value, ","), func(item string) bool {
			return slices.Contains(strings.Split(ours, ","), item) && !slices.Contains(theirs, item)
		})
		if len(kept) == 0 {
			return withRaw(text, s, "")
		}
		return withRaw(text, s, conffile.Quote(strings.Join(kept, ",")))
	}
	return text
}

// withRaw replaces a value's text, or removes the setting if there is none.
func withRaw(text string, s conffile.Setting, raw string) string {
	switch {
	case raw != "":
		return text[:s.ValueStart] + raw + text[s.End:]
	case strings.TrimSpace(text[s.Line.Start:s.Line.End]) == text[s.Start:s.End]:
		return text[:s.Line.Start] + text[s.Line.End:]
	}
	return text[:s.Start] + text[s.End:]
}
