package fakeec2

import (
	"cmp"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	maxUserDataBytes    = 16 << 10
	maxTemplatePageSize = 200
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
	return badRequest("InvalidLaunchTemplateName.NotFoundException", "The specified launch template, with template name "+name+", does not exist.")
}

func templateIDNotFound(id string) *apiError {
	return badRequest("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID "+id+", does not exist.")
}

type listedTemplate struct {
	ID      string `xml:"launchTemplateId"`
	Name    string `xml:"launchTemplateName"`
	Default int    `xml:"defaultVersionNumber"`
	Latest  int    `xml:"latestVersionNumber"`
	Tags    []tag  `xml:"tagSet>item"`
}

func (t template) listed() listedTemplate {
	return listedTemplate{t.id, t.name, 1, len(t.versions), t.tags}
}

type templateReply struct {
	Template listedTemplate `xml:"launchTemplate"`
}

func (e *EC2) createLaunchTemplate(q query) (reply, *apiError) {
	name := q.Get("LaunchTemplateName")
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
	t := template{id: newID("lt"), name: name, tags: q.Tags("launch-template"), createdAt: e.cfg.Now(), versions: []settings{first}}
	e.templates[name] = t
	return templateReply{t.listed()}, nil
}

// readSettings checks only the form of what it stores. As on EC2, a bad image
// or core count shows at launch.
func readSettings(q query) (s settings, failure *apiError) {
	s.query = q.In("LaunchTemplateData")
	if script, err := base64.StdEncoding.DecodeString(s.Get("UserData")); err != nil || len(script) > maxUserDataBytes {
		return s, badRequest("InvalidUserData.Malformed", "User data must be base64 and is limited to 16384 bytes.")
	}
	cores, badCores := number(s.query, "CpuOptions.CoreCount")
	threads, badThreads := number(s.query, "CpuOptions.ThreadsPerCore")
	s.cpu = cpuOptions{cores, threads}
	return s, cmp.Or(badCores, badThreads)
}

func (e *EC2) deleteLaunchTemplate(q query) (reply, *apiError) {
	id := q.Get("LaunchTemplateId")
	if id == "" {
		return nil, missing("LaunchTemplateId")
	}
	t, ok := e.lookUpTemplate(id)
	if !ok {
		return nil, templateIDNotFound(id)
	}
	e.removeTemplate(t)
	return templateReply{t.listed()}, nil
}

func (e *EC2) findSettings(spec query) (settings, *apiError) {
	name := spec.Get("LaunchTemplateName")
	t, ok := e.templates[name]
	tooNew := e.cfg.TemplateLag > 0 && e.cfg.Now().Sub(t.createdAt) < e.cfg.TemplateLag
	if !ok || tooNew {
		return settings{}, templateNotFound(name)
	}
	n, failure := t.number(spec.Get("Version"))
	if failure != nil {
		return settings{}, failure
	}
	return t.versions[n-1], nil
}

func (e *EC2) describeLaunchTemplates(q query) (reply, *apiError) {
	filters, failure := readFilters(q, func(name string) bool { return strings.HasPrefix(name, "tag:") })
	if failure != nil {
		return nil, failure
	}
	size, failure := number(q, "MaxResults")
	if failure != nil || size > maxTemplatePageSize {
		return nil, invalidValue("MaxResults", q.Get("MaxResults"))
	}
	var page []listedTemplate
	for _, name := range slices.Sorted(maps.Keys(e.templates)) {
		t := e.templates[name]
		if name < q.Get("NextToken") || !passes(filters, t.attribute) {
			continue
		}
		if size > 0 && len(page) == size {
			return listOf("launchTemplates", page, name), nil
		}
		page = append(page, t.listed())
	}
	return listOf("launchTemplates", page, ""), nil
}

func (t template) attribute(filterName string) (string, bool) {
	return tagValue(t.tags, strings.TrimPrefix(filterName, "tag:"))
}
