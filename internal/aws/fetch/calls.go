package fetch

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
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

// Secret is a secret's current value, which is either binary or text.
type Secret struct {
	Binary []byte `json:"SecretBinary"`
	Text   string `json:"SecretString"`
}

// Secret reads from Secrets Manager, in the region that an ARN names.
func (c *Client) Secret(ctx context.Context, id string) (Secret, error) {
	region := c.cfg.Region
	if parsed, err := arn.Parse(id); err == nil {
		region = parsed.Region
	}
	body, _ := json.Marshal(map[string]string{"SecretId": id}) // Strings always encode.
	r, err := c.do(ctx, call{
		service: "secretsmanager", region: region, method: http.MethodPost, url: c.endpoint("secretsmanager", region) + "/", body: string(body),
		header: http.Header{"Content-Type": {"application/x-amz-json-1.1"}, "X-Amz-Target": {"secretsmanager.GetSecretValue"}},
	})
	var secret Secret
	if err == nil {
		err = json.Unmarshal(r.body, &secret)
	}
	if err != nil {
		return Secret{}, fmt.Errorf("read the secret %s: %w", id, err)
	}
	return secret, nil
}
