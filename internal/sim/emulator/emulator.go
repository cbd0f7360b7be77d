// Package emulator serves DynamoDB, SQS and EventBridge on loopback with kumo,
// and creates a cluster's resources in any emulator.
package emulator

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/sivchari/kumo"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// The made-up account that local clusters live in. AccessKey signs the calls
// that no role makes on AWS: those that create resources, and the stand-ins' own.
const (
	Region            = "us-east-1"
	Account           = "000000000000"
	AccessKey         = "test"
	InstanceARNPrefix = "arn:aws:ec2:" + Region + ":" + Account + ":instance/"
)

// Config is an SDK configuration that can reach nothing but endpoint.
func Config(endpoint string) aws.Config { return ConfigAs(endpoint, AccessKey) }

// ConfigAs is Config for calls that a role would make on AWS. The role's name
// is the access key, by which the log of calls tells them apart.
func ConfigAs(endpoint string, role resources.Role) aws.Config {
	return aws.Config{
		Region: Region, BaseEndpoint: aws.String(endpoint),
		Credentials: credentials.NewStaticCredentialsProvider(string(role), AccessKey, ""),
	}
}

// Env is what the process that calls Start must be started with. kumo reads it
// before main runs, and delivers events to that address.
func Env(front net.Addr) []string {
	host, port, _ := net.SplitHostPort(front.String())
	return []string{"KUMO_HOST=" + host, "KUMO_PORT=" + port}
}

// Start returns the handler for the emulated services, to be served at front.
func Start(front net.Addr) (http.Handler, error) {
	for _, variable := range Env(front) {
		if !slices.Contains(os.Environ(), variable) {
			return nil, fmt.Errorf("the process wasn't started with %s, so events would go to a port that isn't ours", variable)
		}
	}
	backend, err := url.Parse(kumo.NewServer().URL)
	if err != nil {
		return nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(backend)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 64}
	proxy.ErrorLog = log.New(io.Discard, "", 0) // Only long polls that their callers gave up.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A reply that begins while the proxy still reads the request is cut off.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}), nil
}
