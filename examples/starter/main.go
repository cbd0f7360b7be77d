// Command starter is the CDK app of a whole small cluster: a VPC, a Debian head
// node, a shared /home and nodewake. docs/deploy.md says how to deploy it.
package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/infra"
)

func main() { infra.Main(addStack) }

func addStack(app awscdk.App) error {
	s, err := settingsFrom(app)
	if err != nil {
		return err
	}
	s.headPrograms, err = os.MkdirTemp("", "nodewake-head-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(s.headPrograms) }()
	if err := buildHeadPrograms(s.headPrograms); err != nil {
		return err
	}
	_, err = newStack(app, s) // The CDK copies the programs at once, so the folder can go.
	return err
}

type settings struct {
	cluster, headType, nodeImage, alarmEmail string
	// headPrograms is a folder with nodewake, nodewake-agent and nodewake-hook for linux/amd64.
	headPrograms string
	// stackPrograms is infra.Props.ProgramsDir.
	stackPrograms string
}

// settingsFrom reads the CDK context. The infra package checks what is passed on to it.
func settingsFrom(app awscdk.App) (settings, error) {
	var errs []error
	read := func(key, fallback, pattern, wanted string) string {
		value := app.Node().TryGetContext(jsii.String(key))
		if value == nil {
			return fallback
		}
		text, isText := value.(string)
		if !isText || !regexp.MustCompile(`^(`+pattern+`)$`).MatchString(text) {
			errs = append(errs, fmt.Errorf("%s: %#v is not %s", key, value, wanted))
		}
		return text
	}
	s := settings{
		cluster:    read("cluster", "starter", `[a-z]([a-z0-9-]{0,30}[a-z0-9])?`, "a name of up to 32 lower-case letters, digits and hyphens"),
		headType:   read("head_type", "t3.small", `[a-z0-9-]+\.[a-z0-9-]+`, "an x86-64 instance type such as t3.medium"),
		nodeImage:  read("node_image", "", `ami-[0-9a-f]+`, "an id such as ami-0123456789abcdef0"),
		alarmEmail: read("alarm_email", "", `.+`, "an e-mail address"),
	}
	return s, errors.Join(errs...)
}
