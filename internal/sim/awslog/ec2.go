package awslog

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"net/url"
)

type tag struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

// readEC2 learns resources' tags from the listings that pass through, since IAM
// judges by them and no request holds them. A resource that was never listed
// counts as untagged.
func (rec *recorder) readEC2(r request) reading {
	form, err := url.ParseQuery(string(r.body))
	if err != nil {
		return reading{}
	}
	call := ec2Call{request: r, form: form, tags: rec.tags, templates: rec.templates}
	read := reading{operation: form.Get("Action")}
	switch read.operation {
	case "CreateFleet":
		read.needs = call.fleetNeeds()
	case "RunInstances":
		read.needs = call.runNeeds()
	case "CreateLaunchTemplate":
		read.needs = []Need{call.creating("launch-template")}
		// Whoever makes a template first gives it its tags and settings.
		if name := form.Get("LaunchTemplateName"); rec.templates[name] == nil {
			rec.tags[name], rec.templates[name] = call.requestTags("launch-template"), form
		}
	case "DescribeLaunchTemplateVersions":
		read.needs = call.versionNeeds()
	case "DeleteLaunchTemplate":
		read.needs = []Need{call.using("launch-template", cmp.Or(form.Get("LaunchTemplateId"), form.Get("LaunchTemplateName")))}
	case "TerminateInstances", "StopInstances", "StartInstances":
		for _, id := range call.list("InstanceId.%d") {
			read.needs = append(read.needs, call.using("instance", id))
		}
	case "GetConsoleOutput":
		read.needs = []Need{call.using("instance", form.Get("InstanceId"))}
	case "DescribeInstances", "DescribeLaunchTemplates":
		read.learn = rec.learnTags
	}
	return read
}

func (rec *recorder) learnTags(reply []byte) {
	type resource struct {
		Instance string `xml:"instanceId"`
		Template string `xml:"launchTemplateId"`
		Tags     []tag  `xml:"tagSet>item"`
	}
	var out struct {
		Instances []resource `xml:"reservationSet>item>instancesSet>item"`
		Templates []resource `xml:"launchTemplates>item"`
	}
	if xml.Unmarshal(reply, &out) != nil {
		return
	}
	for _, r := range append(out.Instances, out.Templates...) {
		rec.tags[cmp.Or(r.Instance, r.Template)] = r.Tags
	}
}

type ec2Call struct {
	request
	form      url.Values
	tags      map[string][]tag
	templates map[string]url.Values
}

// fleetNeeds leaves out what every launch takes from its template, such as an image.
func (c ec2Call) fleetNeeds() []Need {
	const config = "LaunchTemplateConfigs.1."
	template := cmp.Or(c.form.Get(config+"LaunchTemplateSpecification.LaunchTemplateId"), c.form.Get(config+"LaunchTemplateSpecification.LaunchTemplateName"))
	needs := []Need{c.creating("fleet"), c.creating("instance"), c.creating("volume"), c.using("launch-template", template)}
	for _, subnet := range c.list(config + "Overrides.%d.SubnetId") {
		needs = append(needs, c.using("subnet", subnet))
	}
	return append(needs, c.template(template).optionalNeeds()...)
}

func (c ec2Call) runNeeds() []Need {
	needs := []Need{c.creating("instance"), c.creating("volume")}
	if subnet := cmp.Or(c.form.Get("SubnetId"), c.form.Get("NetworkInterface.1.SubnetId")); subnet != "" {
		needs = append(needs, c.using("subnet", subnet))
	}
	return append(needs, c.optionalNeeds()...)
}

// creating is the need for a resource that has no id yet.
func (c ec2Call) creating(kind string) Need {
	need := Need{Action: "ec2:" + c.form.Get("Action"), Resource: c.arn(kind + "/*"), Facts: Facts{}}
	for _, t := range c.requestTags(kind) {
		need.Facts["aws:RequestTag/"+t.Key] = []string{t.Value}
		need.Facts["aws:TagKeys"] = append(need.Facts["aws:TagKeys"], t.Key)
	}
	return need
}

func (c ec2Call) using(kind, id string) Need {
	need := Need{Action: "ec2:" + c.form.Get("Action"), Resource: c.arn(kind + "/" + id), Facts: Facts{}}
	for _, t := range c.tags[id] {
		need.Facts["aws:ResourceTag/"+t.Key] = []string{t.Value}
		need.Facts["ec2:ResourceTag/"+t.Key] = []string{t.Value}
	}
	return need
}

func (c ec2Call) requestTags(kind string) []tag {
	var tags []tag
	for n, resourceType := range c.list("TagSpecification.%d.ResourceType") {
		if resourceType != kind {
			continue
		}
		prefix := fmt.Sprintf("TagSpecification.%d.Tag.", n+1)
		for m, key := range c.list(prefix + "%d.Key") {
			tags = append(tags, tag{key, c.form.Get(fmt.Sprintf("%s%d.Value", prefix, m+1))})
		}
	}
	return tags
}

// list reads the parameters that a pattern names with 1, 2 and so on.
func (c ec2Call) list(pattern string) []string {
	var values []string
	for n := 1; c.form.Has(fmt.Sprintf(pattern, n)); n++ {
		values = append(values, c.form.Get(fmt.Sprintf(pattern, n)))
	}
	return values
}
