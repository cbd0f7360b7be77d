// Command slurm-events is the Lambda function that handles the agent's reports.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/nodewake/nodewake/internal/cloud/wiring"
)

func main() {
	lambda.Start(wiring.InLambda().Controller().SlurmEvent)
}
