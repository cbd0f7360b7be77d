// Package awslog writes down each AWS request as IAM would see it, so that what
// the code calls can be held against what the stack grants.
package awslog

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/nodewake/nodewake/internal/sim/emulator"
)

// SetupKey is the access key of calls that no role makes on AWS: those that
// create resources, and the stand-ins' own.
const SetupKey = "test"

// Call is one line of the log.
type Call struct {
	// Key is the caller's access key.
	Key       string `json:"key"`
	Service   string `json:"service"`
	Operation string `json:"operation"`
	// Needs must all be allowed for the call to go through.
	Needs []Need `json:"needs"`
}

// Need is one question to IAM.
type Need struct {
	Action string `json:"action"`
	// Resource is an ARN, or "*" for an action that takes none.
	Resource string `json:"resource"`
	Facts    Facts  `json:"facts,omitempty"`
}

// Facts gives the values of IAM's condition keys.
type Facts map[string][]string

// request is a signed request, read whole.
type request struct {
	*http.Request
	credential
	body []byte
}

func (r request) arn(resource string) string {
	return "arn:aws:" + r.service + ":" + r.region + ":" + emulator.Account + ":" + resource
}

// target is the operation of a request in AWS's JSON protocols.
func (r request) target() string {
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	return operation
}

// reading is what a request asks. Where its reply tells something that later
// requests are judged by, learn takes that reply.
type reading struct {
	operation string
	needs     []Need
	learn     func(reply []byte)
}

type recorder struct {
	next http.Handler

	mu  sync.Mutex
	log *json.Encoder
	// tags holds those of EC2's resources, by id or name.
	tags map[string][]tag
	// templates holds the request that made each launch template, by name.
	templates map[string]url.Values
	// streams gives the stream that a shard iterator reads.
	streams map[string]string
}

// Record appends a Call to w for each signed request, before next serves it.
// Each line is one write.
func Record(next http.Handler, w io.Writer) http.Handler {
	return &recorder{next: next, log: json.NewEncoder(w), tags: map[string][]tag{}, templates: map[string]url.Values{}, streams: map[string]string{}}
}

func (rec *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	signer := credentialOf(r)
	if signer.service == "" {
		rec.next.ServeHTTP(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	rec.mu.Lock()
	read := rec.read(request{r, signer, body})
	// A full disk must not take the cluster's AWS down with it.
	_ = rec.log.Encode(Call{Key: signer.key, Service: signer.service, Operation: read.operation, Needs: read.needs})
	rec.mu.Unlock()

	if read.learn == nil {
		rec.next.ServeHTTP(w, r)
		return
	}
	held := heldReply{ResponseWriter: w}
	rec.next.ServeHTTP(&held, r)
	rec.mu.Lock()
	read.learn(held.body.Bytes())
	rec.mu.Unlock()
	_, _ = held.body.WriteTo(w) // It fails only when the client has gone.
}

// read gives every request at least one need. One that it can't make out needs
// a right to everything, which no narrow policy grants.
func (rec *recorder) read(r request) reading {
	var read reading
	switch r.service {
	case "dynamodb":
		read = rec.readDynamoDB(r)
	case "ec2":
		read = rec.readEC2(r)
	case "events":
		read = readEventBridge(r)
	case "iam":
		read = readIAM(r)
	case "lambda":
		read = readLambda(r)
	case "monitoring":
		read = readCloudWatch(r)
	case "pricing":
		read.operation = r.target()
	case "route53":
		read = readRoute53(r)
	case "s3":
		read = readS3(r)
	case "secretsmanager":
		read = readSecretsManager(r)
	case "servicequotas":
		read = readQuotas(r)
	case "sqs":
		read = readSQS(r)
	}
	if read.operation == "" {
		read.operation = r.Method + " " + r.URL.Path
	}
	if len(read.needs) == 0 {
		read.needs = []Need{{Action: r.service + ":" + read.operation, Resource: "*"}}
	}
	return read
}

// heldReply keeps a body from the caller until it has been learnt from.
type heldReply struct {
	http.ResponseWriter
	body bytes.Buffer
}

func (h *heldReply) Write(p []byte) (int, error) { return h.body.Write(p) }
