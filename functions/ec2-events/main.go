// Command ec2-events is the Lambda function that handles EC2's state changes and spot warnings.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/nodewake/nodewake/internal/cloud/wiring"
)

func main() {
	lambda.Start(wiring.InLambda().Controller().EC2Event)
}
