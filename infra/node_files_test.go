//go:build cdk

package infra_test

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2/awss3assets"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/infra"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// deployOf synthesizes a cluster whose boot programs and set-up script have the given version in them.
func deployOf(t *testing.T, cluster, version string) template {
	t.Helper()
	props := infra.Props{Name: cluster, ProgramsDir: prebuilt(t), SetupScript: writeFile(t, "setup.sh", version)}
	for _, arch := range []string{"x86_64", "arm64"} {
		if err := os.WriteFile(filepath.Join(props.ProgramsDir, "nodewake-boot-"+arch), []byte(arch+version), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	stack, err := infra.NewStack(newApp(t), props)
	if err != nil {
		t.Fatal(err)
	}
	return templateOf(t, stack)
}

func nodeMayRead(t *testing.T, tpl template, key string) bool {
	t.Helper()
	return slices.ContainsFunc(only(rightsOf(t, tpl, resources.NodeRole), "s3:GetObject"), func(right string) bool {
		_, pattern, _ := strings.Cut(right, assets+"/")
		matches, err := path.Match(pattern, key)
		return err == nil && matches
	})
}

// A deploy changes the role and the functions at different moments, and a rollback changes them back.
func TestNodeThatBootsDuringADeployMayReadItsFiles(t *testing.T) {
	deploys := map[string]template{"old": deployOf(t, "eda", "1"), "new": deployOf(t, "eda", "2")}
	var keys []string
	for launchedBy, launcher := range deploys {
		node := settingsOf(t, launcher)[0].Node
		for _, file := range append(slices.Collect(maps.Values(node.BootPrograms)), node.Setup.Object) {
			keys = append(keys, file.Key)
			for role, tpl := range deploys {
				if !nodeMayRead(t, tpl, file.Key) {
					t.Errorf("the %s role may not read the %s file %s", role, launchedBy, file.Key)
				}
			}
		}
	}
	slices.Sort(keys)
	same(t, "different keys", 6, len(slices.Compact(keys)))
}

func TestNodeMayReadNothingElseInASharedBucket(t *testing.T) {
	ours := deployOf(t, "eda", "1")
	var keys []string
	for _, neighbour := range []string{"eda-2", "my-eda", "boot"} {
		keys = append(keys, settingsOf(t, deployOf(t, neighbour, "1"))[0].Node.Setup.Object.Key)
	}
	stack := newStack(t, newApp(t), infra.Props{})
	for _, name := range []string{"secret", "secret.sh", "secret.zip", "secret.json"} {
		keys = append(keys, *awss3assets.NewAsset(stack, jsii.String(name), &awss3assets.AssetProps{Path: jsii.String(writeFile(t, name, name))}).S3ObjectKey())
	}
	for _, key := range keys {
		if nodeMayRead(t, ours, key) {
			t.Errorf("a node may read %s", key)
		}
	}
}

// The CDK lists a stack's uploads by their hashes, so equal files must not share one.
func TestClustersOfOneStackEachUploadTheirScript(t *testing.T) {
	app := newApp(t)
	script := writeFile(t, "setup.sh", "mount -a")
	stack := newStack(t, app, infra.Props{Name: "eda", SetupScript: script})
	if _, err := infra.NewCluster(stack, "Second", infra.Props{Name: "bio", SetupScript: script, ProgramsDir: prebuilt(t)}); err != nil {
		t.Fatal(err)
	}
	manifest, err := os.ReadFile(filepath.Join(*app.Synth(nil).Directory(), *stack.ArtifactId()+".assets.json"))
	if err != nil {
		t.Fatal(err)
	}
	for _, settings := range settingsOf(t, templateOf(t, stack)) {
		if key := settings.Node.Setup.Object.Key; !strings.Contains(string(manifest), `"objectKey": "`+key+`"`) {
			t.Errorf("%s of %s isn't uploaded", key, settings.Cluster)
		}
	}
}
