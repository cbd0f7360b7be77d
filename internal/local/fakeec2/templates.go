package fakeec2

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/shared/catalog"
)

const (
	maxUserDataBytes    = 16 << 10
	codeCannotHibernate = "UnsupportedHibernationConfiguration"
)

type template struct {
	id        string
	name      string
	image     string
	cpu       cpuOptions
	tags      []tag
	createdAt time.Time
	// data is the LaunchTemplateData as it was sent.
	data query
}

type cpuOptions struct {
	Cores          int `xml:"coreCount"`
	ThreadsPerCore int `xml:"threadsPerCore"`
}

// Templates lists the names of the launch templates, sorted.
func (e *EC2) Templates() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Sorted(maps.Keys(e.templates))
}

// DeleteTemplate removes a launch template as someone other than nodewake would.
func (e *EC2) DeleteTemplate(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.templates, name)
}

type templateReply struct {
	ID      string `xml:"launchTemplate>launchTemplateId"`
	Name    string `xml:"launchTemplate>launchTemplateName"`
	Default int    `xml:"launchTemplate>defaultVersionNumber"`
	Latest  int    `xml:"launchTemplate>latestVersionNumber"`
}

func (templateReply) action() Action { return CreateLaunchTemplate }

// createLaunchTemplate checks only the form of what it stores. As on EC2, a
// bad image or core count shows at launch.
func (e *EC2) createLaunchTemplate(q query) (reply, *apiError) {
	name, data := q.get("LaunchTemplateName"), q.in("LaunchTemplateData")
	if !regexp.MustCompile(`^[a-zA-Z0-9().\-/_]{3,128}$`).MatchString(name) {
		return nil, badRequest("InvalidLaunchTemplateName.MalformedException", "The launch template name '"+name+"' is not valid.")
	}
	if _, exists := e.templates[name]; exists {
		return nil, badRequest("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
	}
	if script, err := base64.StdEncoding.DecodeString(data.get("UserData")); err != nil || len(script) > maxUserDataBytes {
		return nil, badRequest("InvalidUserData.Malformed", "User data must be base64 and is limited to 16384 bytes.")
	}
	cores, failure := data.number("CpuOptions.CoreCount")
	if failure != nil {
		return nil, failure
	}
	threads, failure := data.number("CpuOptions.ThreadsPerCore")
	if failure != nil {
		return nil, failure
	}
	t := template{
		id: newID("lt"), name: name, image: data.get("ImageId"), cpu: cpuOptions{cores, threads},
		tags: q.tags("launch-template"), createdAt: e.cfg.Now(), data: data,
	}
	e.templates[name] = t
	return templateReply{ID: t.id, Name: name, Default: 1, Latest: 1}, nil
}

type deletedTemplateReply struct {
	Template listedTemplate `xml:"launchTemplate"`
}

func (deletedTemplateReply) action() Action { return DeleteLaunchTemplate }

func (e *EC2) deleteLaunchTemplate(q query) (reply, *apiError) {
	id := q.get("LaunchTemplateId")
	if id == "" {
		return nil, missing("LaunchTemplateId")
	}
	for name, t := range e.templates {
		if t.id == id {
			delete(e.templates, name)
			return deletedTemplateReply{listedTemplate{ID: id, Name: name}}, nil
		}
	}
	return nil, badRequest("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID "+id+", does not exist.")
}

func (e *EC2) findTemplate(spec query) (template, *apiError) {
	name := spec.get("LaunchTemplateName")
	t, ok := e.templates[name]
	if !ok || e.cfg.TemplateLag > 0 && e.cfg.Now().Sub(t.createdAt) < e.cfg.TemplateLag {
		return template{}, badRequest("InvalidLaunchTemplateName.NotFoundException",
			"The specified launch template, with template name "+name+", does not exist.")
	}
	switch version := spec.get("Version"); version {
	case "1", "$Latest", "$Default":
		return t, nil
	case "":
		return template{}, missing("Version")
	default:
		return template{}, badRequest("InvalidLaunchTemplateId.VersionNotFound", "Could not find launch template version "+version)
	}
}

// processors gives the CPUs that an instance of the type gets from the
// template, or the reason why the two can't launch together.
func (t template) processors(it catalog.InstanceType) (cpuOptions, *apiError) {
	switch {
	case t.cpu == cpuOptions{}:
		return cpuOptions{it.Cores, it.ThreadsPerCore}, nil
	case t.cpu.Cores == 0 || t.cpu.ThreadsPerCore == 0:
		return cpuOptions{}, badRequest("InvalidParameterCombination", "CpuOptions needs both CoreCount and ThreadsPerCore.")
	case strings.Contains(it.Name, ".metal"):
		return cpuOptions{}, badRequest("UnsupportedOperation", "The "+it.Name+" instance type does not support specifying CpuOptions.")
	case t.cpu.Cores > it.Cores:
		return cpuOptions{}, invalidValue("CoreCount", strconv.Itoa(t.cpu.Cores))
	case t.cpu.ThreadsPerCore > it.ThreadsPerCore:
		return cpuOptions{}, invalidValue("ThreadsPerCore", strconv.Itoa(t.cpu.ThreadsPerCore))
	}
	return t.cpu, nil
}

func (t template) hibernates() bool { return t.data.get("HibernationOptions.Configured") == "true" }

func (t template) checkHibernation(it catalog.InstanceType) *apiError {
	encrypted := slices.ContainsFunc(t.data.each("BlockDeviceMapping", "DeviceName"), func(disk query) bool {
		return disk.get("DeviceName") == rootDevice && disk.get("Ebs.Encrypted") == "true"
	})
	switch {
	case !t.hibernates():
	case !it.Hibernation:
		return badRequest(codeCannotHibernate, "The instance type "+it.Name+" does not support hibernation.")
	case !encrypted:
		return badRequest(codeCannotHibernate, "For hibernation, the root device volume must be encrypted.")
	}
	return nil
}
