// Command sweeper is the Lambda function that checks the whole cluster once a minute.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/nodewake/nodewake/internal/cloud/wiring"
)

func main() {
	lambda.Start(wiring.InLambda().Controller().Sweep)
}
