package fleet_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/schema/record"
)

// readParts splits user data with Python's mail parser, which cloud-init uses.
const readParts = `
import email, gzip, json, sys
data = sys.stdin.buffer.read()
if data[:2] == b"\x1f\x8b":
    data = gzip.decompress(data)
parts = email.message_from_string(data.decode()).walk()
json.dump([p.get_content_type() + " " + p.get_payload(decode=True).decode() for p in parts if not p.is_multipart()], sys.stdout)
`

func TestSitesUserDataRunsAfterOurs(t *testing.T) {
	const ours, script = "#cloud-boothook\n#!/bin/sh\necho ours\n", "#!/bin/sh\necho theirs\n"
	const accented, archive = "#!/bin/sh\necho café ☕\r\n", `Content-Type: multipart/mixed; boundary="//"
MIME-Version: 1.0

--//
Content-Type: text/cloud-config

runcmd: [date]
--//
Content-Type: text/x-shellscript

` + script + "\n--//--\n"
	long := script + strings.Repeat("echo again\n", 3000)
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write([]byte(long))
	must(t, errors.Join(err, zipper.Close()))

	for name, c := range map[string]struct {
		theirs string
		want   []string
	}{
		"script":    {script, []string{"text/plain " + script}},
		"not ASCII": {accented, []string{"text/plain " + accented}},
		"MIME":      {archive, []string{"text/cloud-config runcmd: [date]", "text/x-shellscript " + script}},
		"gzip":      {zipped.String(), []string{"text/plain " + long}},
	} {
		_, joined := launchWithUserData(t, ours, []byte(c.theirs))
		python := exec.CommandContext(t.Context(), "python3", "-c", readParts)
		python.Stdin = bytes.NewReader(joined)
		out, err := python.Output()
		must(t, err)
		var got []string
		must(t, json.Unmarshal(out, &got))
		if diff := cmp.Diff(append([]string{"text/plain " + ours}, c.want...), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestUserDataThatCannotFitIsRefused(t *testing.T) {
	noise := make([]byte, 16<<10)
	rand.Read(noise)
	result, _ := launchWithUserData(t, "#cloud-boothook\n", noise)
	failedWith(t, result, record.Misconfigured, "InvalidUserData.Malformed")
	if got := result.Errors[0].Message; !strings.Contains(got, "launch template lt-") || !strings.Contains(got, "set-up script") {
		t.Errorf("%q lacks the template or the fix", got)
	}
}
