// Command table-streams is the Lambda function that handles pushed policies and boot reports.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/nodewake/nodewake/internal/cloud/wiring"
)

func main() {
	lambda.Start(wiring.InLambda().Controller().TableStream)
}
