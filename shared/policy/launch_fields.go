package policy

import (
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/text/document"
)

const (
	stackDefault = "the stack's"
	// pathCharacters need no quoting in a shell or a URL.
	pathCharacters = `\w+=,.@:-`
)

func launchFields() table[spec] {
	tags := form{noun: "an object of keys and values", example: `{"team": "dv"}`, schemaKind: asTags}
	template := form{noun: "a launch template's id or name, or an object", example: `{"name": "eda", "version": 3}`, schemaKind: asLaunchTemplate}
	disk := form{noun: "an object", example: `{"size_gib": 100}`, schemaKind: asDisk}
	text := func(f form, at func(*Launch) *string) rule[spec] {
		return into(f, (*reader).matching, func(s *spec) *string { return at(&s.Launch) })
	}
	ids := func(f form, at func(*Launch) *[]string) rule[spec] {
		return into(f, (*reader).matchingList, func(s *spec) *[]string { return at(&s.Launch) })
	}
	profile := textForm("an instance profile's name or ARN", `"eda-nodes"`,
		`(arn:aws[a-z-]*:iam::\d{12}:instance-profile/([\w+=,.@-]+/)*)?[\w+=,.@-]+`, 1024)
	script := textForm("s3://bucket/key or an absolute path, without spaces or quotes", `"s3://eda-config/setup.sh"`,
		`(s3://[a-z0-9][a-z0-9.-]+[a-z0-9])?/[/`+pathCharacters+`]*[`+pathCharacters+`]`, 1024)
	reservation := textForm("a capacity reservation's id, or the ARN of a group of them", `"cr-0123456789abcdef0"`,
		idPattern("cr")+`|arn:aws[a-z-]*:resource-groups:[a-z0-9-]+:\d{12}:group/[\w.-]+(/[a-z0-9]+)?`, 512)
	placement := textForm("a placement group's name or id", `"mpi"`, `[ -~]+`, 255)
	label := form{noun: "one line of up to 64 characters", example: `"rocky9-2026-10"`, schemaKind: asLine, most: 64}

	return table[spec]{
		{"image", text(idForm("an AMI's id", "ami"), func(l *Launch) *string { return &l.Image }),
			stackDefault, "The image to boot. All pools that name it must have the same architecture."},
		{"subnets", ids(idForm("a subnet's id", "subnet").listOf(64), func(l *Launch) *[]string { return &l.Subnets }),
			stackDefault, "Where instances may launch."},
		{"security_groups", ids(idForm("a security group's id", "sg").listOf(16), func(l *Launch) *[]string { return &l.SecurityGroups }),
			stackDefault, "The instances' security groups."},
		{"instance_profile", text(profile, func(l *Launch) *string { return &l.InstanceProfile }),
			stackDefault, "The instances' IAM profile."},
		{"setup_script", text(script, func(l *Launch) *string { return &l.SetupScript }),
			stackDefault, "The site's set-up, which runs before slurmd starts. A path is one in the image."},
		{"disk", into(disk, (*reader).disk, func(s *spec) *Disk { return &s.Launch.Disk }),
			"the image's", "The root volume. A pool's replaces its partition's as a whole."},
		{"launch_template", into(template, (*reader).launchTemplate, func(s *spec) *LaunchTemplate { return &s.Launch.LaunchTemplate }),
			"none", "A launch template of yours to start from. The policy's own fields beat it."},
		{"capacity_reservation", text(reservation, func(l *Launch) *string { return &l.CapacityReservation }),
			"none", "[Reserved capacity](capacity.md#use-a-capacity-reservation), which is tried first. Not in a `spot` pool. Pools that share an id must share a type."},
		{"placement_group", text(placement, func(l *Launch) *string { return &l.PlacementGroup }),
			"none", "An existing placement group to launch into."},
		{"efa", into(booleanForm(), (*reader).boolean, func(s *spec) *bool { return &s.Launch.EFA }),
			"`false`", "Gives each instance an Elastic Fabric Adapter."},
		{"tags", rule[spec]{tags, readTags},
			"none", "Up to 45 EC2 tags. A pool's are added to its partition's, and win. Keys have up to 128 characters and can't start with `aws:` or `nodewake:`. Values have up to 256."},
		{"label", into(label, (*reader).line, func(s *spec) *string { return &s.Launch.Label }),
			"none", "Kept with each start, so that `nodewake startup` can group and compare by it."},
	}
}

func templateIDForm() form { return idForm("a launch template's id", "lt") }

func templateNameForm() form {
	return textForm("a launch template's name", `"eda-nodes"`, `[\w()./-]{3,}`, 128)
}

func launchTemplateFields() table[LaunchTemplate] {
	version := textForm("a version's number, $Latest or $Default", `"$Latest"`, `[1-9]\d*|\$Latest|\$Default`, 18)
	version.schemaKind = asLine
	return table[LaunchTemplate]{
		{"id", into(templateIDForm(), (*reader).matching, func(t *LaunchTemplate) *string { return &t.ID }),
			"none", "The template, by id. Give either this or `name`."},
		{"name", into(templateNameForm(), (*reader).matching, func(t *LaunchTemplate) *string { return &t.Name }),
			"none", "The template, by name."},
		{"version", into(version, (*reader).templateVersion, func(t *LaunchTemplate) *string { return &t.Version }),
			"`$Default`", "Which version of it."},
	}
}

func (r *reader) launchTemplate(v value, f form) (t LaunchTemplate, ok bool) {
	switch {
	case v.Kind == document.String && r.matchesPattern(v.Scalar(), templateIDForm().pattern):
		t.ID, ok = r.matching(v, templateIDForm())
	case v.Kind == document.String:
		t.Name, ok = r.matching(v, templateNameForm())
	case !r.format.launchTemplate.read(r, v, f, &t):
	case (t.ID == "") == (t.Name == ""):
		r.fail(v.At, `a launch template needs either "id" or "name"; give just one, as in %s`, f.example)
	default:
		ok = true
	}
	return t, ok
}

func (r *reader) templateVersion(v value, f form) (string, bool) {
	switch strings.ToLower(strings.TrimPrefix(v.Scalar(), "$")) {
	case "latest":
		return "$Latest", true
	case "default":
		return "$Default", true
	}
	if n, ok := parseNumber(v.Scalar()); ok {
		v.Text = strconv.FormatFloat(n, 'f', -1, 64)
	}
	return r.matching(v, f)
}
