package awslog

import (
	"net/http"
	"strings"
)

// credential is who signed a request, and for what.
type credential struct{ key, region, service string }

// Service is the name that a request was signed for, such as "dynamodb", "events"
// or "route53". It is empty if the request is unsigned.
func Service(r *http.Request) string { return credentialOf(r).service }

// credentialOf reads SigV4's KEY/DATE/REGION/SERVICE/aws4_request from the
// header, or from the query of a presigned URL.
func credentialOf(r *http.Request) credential {
	scope := r.URL.Query().Get("X-Amz-Credential")
	if _, rest, ok := strings.Cut(r.Header.Get("Authorization"), "Credential="); ok {
		scope, _, _ = strings.Cut(rest, ",")
	}
	parts := strings.Split(scope, "/")
	if len(parts) != 5 {
		return credential{}
	}
	return credential{key: parts[0], region: parts[2], service: parts[3]}
}
