package fetch

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/smithy-go/encoding/httpbinding"
)

// Object reads a file in S3, from whichever region its bucket is in.
func (c *Client) Object(ctx context.Context, bucket, key string) ([]byte, error) {
	get := func(region string) (reply, error) {
		return c.do(ctx, call{service: "s3", region: region, method: http.MethodGet, url: c.objectURL(region, bucket, key)})
	}
	r, err := get(c.cfg.Region)
	if home := r.header.Get("X-Amz-Bucket-Region"); r.status != http.StatusOK && home != "" && home != c.cfg.Region {
		r, err = get(home)
	}
	if err != nil {
		return nil, fmt.Errorf("read s3://%s/%s: %w", bucket, key, err)
	}
	return r.body, nil
}

func (c *Client) objectURL(region, bucket, key string) string {
	path := "/" + httpbinding.EscapePath(key, false)
	// S3's certificate doesn't cover a host name made from a bucket with dots.
	if c.cfg.BaseEndpoint != nil || strings.Contains(bucket, ".") {
		return c.endpoint("s3", region) + "/" + bucket + path
	}
	return c.endpoint(bucket+".s3", region) + path
}
