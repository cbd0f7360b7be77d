package awslog

import (
	"encoding/json"
	"net/http"
	"strings"
)

// readS3 reads a path-style request for an object.
func readS3(r request) reading {
	object := strings.TrimPrefix(r.URL.Path, "/")
	if _, key, _ := strings.Cut(object, "/"); key == "" {
		return reading{}
	}
	var operation, action string
	switch r.Method {
	case http.MethodGet:
		operation, action = "GetObject", "s3:GetObject"
	case http.MethodHead:
		operation, action = "HeadObject", "s3:GetObject"
	case http.MethodPut:
		operation, action = "PutObject", "s3:PutObject"
	case http.MethodDelete:
		operation, action = "DeleteObject", "s3:DeleteObject"
	default:
		return reading{}
	}
	if r.URL.Query().Has("versionId") {
		action += "Version"
	}
	return reading{operation: operation, needs: []Need{{Action: action, Resource: "arn:aws:s3:::" + object}}}
}

func readSecretsManager(r request) reading {
	read := reading{operation: r.target()}
	var in struct{ SecretID string }
	if json.Unmarshal(r.body, &in) != nil || in.SecretID == "" {
		return read
	}
	secret := in.SecretID
	if !strings.HasPrefix(secret, "arn:") {
		// A secret's ARN is its name and six random characters.
		secret = r.arn("secret:" + secret + "-AbCdEf")
	}
	read.needs = []Need{{Action: "secretsmanager:" + read.operation, Resource: secret}}
	return read
}
