// Command app is the CDK app behind cdk.json. It makes one cluster's stack from
// the settings in the CDK context.
package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/nodewake/nodewake/infra"
)

func main() {
	infra.Main(func(app awscdk.App) error {
		props, err := infra.PropsFromContext(app)
		if err == nil {
			_, err = infra.NewStack(app, props)
		}
		return err
	})
}
