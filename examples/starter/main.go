// Command starter is the CDK app of a whole small cluster: a VPC, a Debian head
// node, a shared /home and nodewake. docs/starter.md says how to deploy it.
package main

import (
	"os"

	"github.com/aws/aws-cdk-go/awscdk/v2"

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
