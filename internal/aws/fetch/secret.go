package fetch

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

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
