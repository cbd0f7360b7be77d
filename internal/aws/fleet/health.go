package fleet

import (
	"context"
	"encoding/base64"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Impaired lists the instances that fail a status check. EC2 can't narrow
// that to a tag, so it includes other people's.
func (f *Fleet) Impaired(ctx context.Context) (ids []lifecycle.InstanceID, err error) {
	// Two filters in one call would both have to match.
	for _, check := range []string{"instance-status.status", "system-status.status"} {
		pages := ec2.NewDescribeInstanceStatusPaginator(f.ec2, &ec2.DescribeInstanceStatusInput{
			Filters: []types.Filter{filter(check, string(types.SummaryStatusImpaired))}, MaxResults: aws.Int32(f.pageSize),
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return ids, fmt.Errorf("reading status checks: %w", err)
			}
			for _, s := range page.InstanceStatuses {
				if impaired(s.InstanceStatus) || impaired(s.SystemStatus) {
					ids = append(ids, lifecycle.InstanceID(aws.ToString(s.InstanceId)))
				}
			}
		}
	}
	return ids, nil
}

func impaired(s *types.InstanceStatusSummary) bool {
	return s != nil && s.Status == types.SummaryStatusImpaired
}

// Console reads the end of an instance's serial console.
func (f *Fleet) Console(ctx context.Context, id lifecycle.InstanceID) (string, error) {
	out, err := f.ec2.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: aws.String(string(id)), Latest: aws.Bool(true)})
	if errorCode(err) == codeUnsupportedCall { // Only Nitro instances give their latest.
		out, err = f.ec2.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: aws.String(string(id))})
	}
	if err != nil {
		return "", fmt.Errorf("reading the console of %s: %w", id, err)
	}
	text, err := base64.StdEncoding.DecodeString(aws.ToString(out.Output))
	return string(text), err
}
