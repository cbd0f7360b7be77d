// Command starter is the CDK app of a whole small cluster: a VPC, a Debian head
// node, a shared /home and nodewake. docs/starter.md says how to deploy it.
package main

import (
	"fmt"
	"os"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"
)

func main() {
	if err := synthesize(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func synthesize() error {
	defer jsii.Close()
	app := awscdk.NewApp(nil)
	s, err := settingsFrom(app)
	if err != nil {
		return err
	}
	if s.headPrograms, err = os.MkdirTemp("", "nodewake-head-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(s.headPrograms) }()
	if err := buildHeadPrograms(s.headPrograms); err != nil {
		return err
	}
	if _, err := newStack(app, s); err != nil {
		return err
	}
	app.Synth(nil)
	return nil
}
