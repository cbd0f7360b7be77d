package fakeec2

import (
	"cmp"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"time"
)

const (
	maxUserDataBytes     = 16 << 10
	codeTemplateNotFound = "InvalidLaunchTemplateName.NotFoundException"
)

type template struct {
	id        string
	name      string
	tags      []tag
	createdAt time.Time
	// versions holds version 1 first, which is always the default.
	versions []settings
}

// Templates lists the names of the launch templates, sorted.
func (e *EC2) Templates() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Sorted(maps.Keys(e.templates))
}

// DeleteTemplate removes a launch template as someone other than nodewake would.
// Until then, a name or id that nobody created reads as an empty template, so
// that a policy written for AWS runs here.
func (e *EC2) DeleteTemplate(nameOrID string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.gone[nameOrID] = true
	if t, ok := e.lookUpTemplate(nameOrID); ok {
		e.removeTemplate(t)
	}
}

func (e *EC2) removeTemplate(t template) {
	e.gone[t.id], e.gone[t.name] = true, true
	delete(e.templates, t.name)
}

func (e *EC2) lookUpTemplate(nameOrID string) (template, bool) {
	for _, t := range e.templates {
		if t.name == nameOrID || t.id == nameOrID {
			return t, true
		}
	}
	return template{}, false
}

func templateNotFound(name string) *apiError {
	return badRequest(codeTemplateNotFound, "The specified launch template, with template name "+name+", does not exist.")
}

func templateIDNotFound(id string) *apiError {
	return badRequest("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID "+id+", does not exist.")
}

type templateReply struct {
	ID      string `xml:"launchTemplate>launchTemplateId"`
	Name    string `xml:"launchTemplate>launchTemplateName"`
	Default int    `xml:"launchTemplate>defaultVersionNumber"`
	Latest  int    `xml:"launchTemplate>latestVersionNumber"`
}

func (e *EC2) createLaunchTemplate(q query) (reply, *apiError) {
	name := q.get("LaunchTemplateName")
	if !regexp.MustCompile(`^[a-zA-Z0-9().\-/_]{3,128}$`).MatchString(name) {
		return nil, badRequest("InvalidLaunchTemplateName.MalformedException", "The launch template name '"+name+"' is not valid.")
	}
	if _, exists := e.templates[name]; exists {
		return nil, badRequest("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
	}
	first, failure := readSettings(q)
	if failure != nil {
		return nil, failure
	}
	t := template{id: newID("lt"), name: name, tags: q.tags("launch-template"), createdAt: e.cfg.Now(), versions: []settings{first}}
	e.templates[name] = t
	return templateReply{ID: t.id, Name: name, Default: 1, Latest: 1}, nil
}

// readSettings checks only the form of what it stores. As on EC2, a bad image
// or core count shows at launch.
func readSettings(q query) (s settings, failure *apiError) {
	s.query = q.in("LaunchTemplateData")
	if script, err := base64.StdEncoding.DecodeString(s.get("UserData")); err != nil || len(script) > maxUserDataBytes {
		return s, badRequest("InvalidUserData.Malformed", "User data must be base64 and is limited to 16384 bytes.")
	}
	cores, badCores := s.number("CpuOptions.CoreCount")
	threads, badThreads := s.number("CpuOptions.ThreadsPerCore")
	s.cpu = cpuOptions{cores, threads}
	return s, cmp.Or(badCores, badThreads)
}

type deletedTemplateReply struct {
	Template listedTemplate `xml:"launchTemplate"`
}

func (e *EC2) deleteLaunchTemplate(q query) (reply, *apiError) {
	id := q.get("LaunchTemplateId")
	if id == "" {
		return nil, missing("LaunchTemplateId")
	}
	t, ok := e.lookUpTemplate(id)
	if !ok {
		return nil, templateIDNotFound(id)
	}
	e.removeTemplate(t)
	return deletedTemplateReply{listedTemplate{ID: id, Name: t.name}}, nil
}

func (e *EC2) findSettings(spec query) (settings, *apiError) {
	name := spec.get("LaunchTemplateName")
	t, ok := e.templates[name]
	tooNew := e.cfg.TemplateLag > 0 && e.cfg.Now().Sub(t.createdAt) < e.cfg.TemplateLag
	if !ok || tooNew {
		return settings{}, templateNotFound(name)
	}
	n, failure := t.number(spec.get("Version"))
	if failure != nil {
		return settings{}, failure
	}
	return t.versions[n-1], nil
}
