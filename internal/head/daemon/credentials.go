package daemon

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
)

const rereadAfter = time.Minute

// rereading keeps up with a credentials file that something else rotates, as
// the SSM agent does on a host outside EC2. The SDK reads that file only once.
func rereading(first aws.CredentialsProvider) aws.CredentialsProvider {
	if first == nil {
		return nil
	}
	return aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		found, err := first.Retrieve(ctx)
		if err != nil || !strings.HasPrefix(found.Source, "SharedConfigCredentials") {
			return found, err
		}
		cfg, err := config.LoadDefaultConfig(ctx)
		if err == nil {
			found, err = cfg.Credentials.Retrieve(ctx)
		}
		found.CanExpire, found.Expires = true, time.Now().Add(rereadAfter)
		return found, err
	}))
}
