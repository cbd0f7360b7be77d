package emulator

import (
	"context"
	"crypto/rand"
	"fmt"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// CreateZone creates a private hosted zone, as a cluster's stack would, and
// returns its id.
//
// Route 53 must be served by package fakeroute53 or by moto, not by the handler
// that Start returns: kumo's zones have no SOA record, and it deletes a record
// whatever its value.
func CreateZone(ctx context.Context, cfg aws.Config, domain string) (id string, err error) {
	out, err := route53.NewFromConfig(cfg).CreateHostedZone(ctx, &route53.CreateHostedZoneInput{
		Name: &domain, CallerReference: aws.String(rand.Text()),
		// moto fails on a zone that has no comment.
		HostedZoneConfig: &types.HostedZoneConfig{PrivateZone: true, Comment: aws.String("nodewake")},
		VPC:              &types.VPC{VPCId: aws.String("vpc-00000000000000000"), VPCRegion: types.VPCRegion(cfg.Region)},
	})
	if err != nil {
		return "", fmt.Errorf("create zone %s: %w", domain, err)
	}
	return path.Base(aws.ToString(out.HostedZone.Id)), nil
}
