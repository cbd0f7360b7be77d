package awslog

import (
	"cmp"
	"net/url"
	"path"
	"strings"

	"github.com/nodewake/nodewake/internal/sim/emulator"
)

// template gives the settings that a launch template was made with, read as a call's own.
func (c ec2Call) template(name string) ec2Call {
	settings := url.Values{"Action": c.form["Action"]}
	for key, values := range c.templates[name] {
		if rest, ok := strings.CutPrefix(key, "LaunchTemplateData."); ok {
			settings[rest] = values
		}
	}
	c.form = settings
	return c
}

// optionalNeeds are those of the settings that only some launches have.
func (c ec2Call) optionalNeeds() []Need {
	const target = "CapacityReservationSpecification.CapacityReservationTarget."
	var needs []Need
	for _, input := range []struct{ kind, id string }{
		{"placement-group", cmp.Or(c.form.Get("Placement.GroupName"), c.form.Get("Placement.GroupId"))},
		{"capacity-reservation", c.form.Get(target + "CapacityReservationId")},
		{"key-pair", c.form.Get("KeyName")},
	} {
		if input.id != "" {
			needs = append(needs, c.using(input.kind, input.id))
		}
	}
	if group := c.form.Get(target + "CapacityReservationResourceGroupArn"); group != "" {
		needs = append(needs, Need{Action: "ec2:" + c.form.Get("Action"), Resource: group}, Need{Action: "resource-groups:ListGroupResources", Resource: group})
	}
	for _, kind := range []string{"network-interface", "spot-instances-request"} {
		if len(c.requestTags(kind)) > 0 {
			needs = append(needs, c.creating(kind))
		}
	}
	if profile := cmp.Or(c.form.Get("IamInstanceProfile.Arn"), c.form.Get("IamInstanceProfile.Name")); profile != "" {
		// No request shows a profile's role, so it is taken to have the profile's name.
		needs = append(needs, Need{
			Action: "iam:PassRole", Resource: "arn:aws:iam::" + emulator.Account + ":role/" + path.Base(profile),
			Facts: Facts{"iam:PassedToService": {"ec2.amazonaws.com"}},
		})
	}
	return needs
}

// versionNeeds include the SSM parameter that EC2 reads to resolve a template's image.
func (c ec2Call) versionNeeds() []Need {
	needs := []Need{{Action: "ec2:DescribeLaunchTemplateVersions", Resource: "*"}}
	name, alias := strings.CutPrefix(c.template(c.form.Get("LaunchTemplateName")).form.Get("ImageId"), "resolve:ssm:")
	if !alias || c.form.Get("ResolveAlias") != "true" {
		return needs
	}
	owner := emulator.Account
	if strings.HasPrefix(name, "/aws/service/") {
		owner = ""
	}
	return append(needs, Need{Action: "ssm:GetParameters", Resource: "arn:aws:ssm:" + c.region + ":" + owner + ":" + path.Join("parameter", name)})
}
