package fetch

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"

	"github.com/cenkalti/backoff/v5"
)

// cause reads an error reply: S3's are XML, and Secrets Manager's JSON.
func (r reply) cause() (code, message string) {
	var said struct {
		Code    string `json:"__type"`
		Message string `json:"message"`
	}
	if json.Unmarshal(r.body, &said) != nil {
		_ = xml.Unmarshal(r.body, &said) // A proxy's page leaves just the status.
	}
	return said.Code, said.Message
}

// retryable says whether the same call may yet succeed.
func (r reply) retryable() bool {
	if r.status == http.StatusBadRequest {
		code, _ := r.cause()
		return code == "ThrottlingException" || code == "RequestTimeout"
	}
	return r.status == http.StatusTooManyRequests || r.status >= http.StatusInternalServerError
}

// err is nil for a success, and tells the retry loop to stop at a definite refusal.
func (r reply) err() error {
	if r.status == http.StatusOK {
		return nil
	}
	code, message := r.cause()
	err := fmt.Errorf("%s: %s", cmp.Or(code, fmt.Sprint("HTTP ", r.status)), cmp.Or(message, http.StatusText(r.status)))
	if r.retryable() {
		return err
	}
	return backoff.Permanent(err)
}
