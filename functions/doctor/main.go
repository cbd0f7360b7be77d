// Command doctor is the Lambda function that runs the cloud's half of `nodewake doctor`.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/nodewake/nodewake/internal/cloud/wiring"
)

func main() {
	lambda.Start(wiring.InLambda().Doctor().Examine)
}
