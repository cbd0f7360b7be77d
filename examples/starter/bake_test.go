//go:build cdk

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// standInCLI logs each call, keeps the user data, and fails the call that $FAIL starts.
const standInCLI = `#!/bin/bash
echo "$1 $2 $3 $4" >>"$HOME/calls"
[[ $FAIL && "$*" == "$FAIL"* ]] && exit 255
case $2 in
describe-stacks) echo an-id ;;
run-instances)
	while [[ $1 != --user-data ]]; do shift; done
	echo "$2" >"$HOME/user-data"
	echo i-1 ;;
create-image) echo ami-1 ;;
esac
`

func TestBakingLeavesNoInstance(t *testing.T) {
	for _, c := range []struct {
		fail, said       string
		launches, images bool
	}{
		{"", "node_image", true, true},
		{"cloudformation", "deploy the starter cluster first", false, false},
		{"ec2 wait instance-stopped", "the set-up didn't finish", true, false},
		{"ec2 wait image-available", "ami-1 didn't become available", true, true},
	} {
		t.Run("failing "+c.fail, func(t *testing.T) {
			home := t.TempDir()
			must(t, os.WriteFile(filepath.Join(home, "aws"), []byte(standInCLI), 0o755))
			var stderr strings.Builder
			bake := exec.Command("./bake-image.sh")
			bake.Env, bake.Stderr = []string{"PATH=" + home + ":/usr/bin:/bin", "HOME=" + home, "FAIL=" + c.fail}, &stderr
			stdout, err := bake.Output()
			if works := c.fail == ""; (err == nil) != works || (string(stdout) == "ami-1\n") != works {
				t.Errorf("it printed %q and ended with %v", stdout, err)
			}
			wantAll(t, "what it said", stderr.String(), c.said)

			calls, err := os.ReadFile(filepath.Join(home, "calls"))
			must(t, err)
			for call, want := range map[string]bool{"run-instances": c.launches, "create-image": c.images, "terminate-instances --instance-ids i-1": c.launches} {
				if strings.Contains(string(calls), call) != want {
					t.Errorf("a call of %s is %t, want %t:\n%s", call, !want, want, calls)
				}
			}
			if c.launches {
				if out, err := exec.Command("bash", "-n", filepath.Join(home, "user-data")).CombinedOutput(); err != nil {
					t.Errorf("the user data is no script: %v\n%s", err, out)
				}
			}
		})
	}
}
