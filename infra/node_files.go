package infra

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awss3assets"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/catalog"
)

// parseSetupScript says where the set-up script is: in a local file, or else where nodes find it.
// It requires the prefix image: for a path in the image, because a guess would
// turn a mistyped local file into nodes that fail to boot.
func parseSetupScript(setting string) (localFile string, script resources.SetupScript, err error) {
	if path, ok := strings.CutPrefix(setting, "image:"); ok {
		return "", resources.SetupScript{Path: path}, nodePath().each("setup_script", path)
	}
	if rest, ok := strings.CutPrefix(setting, "s3://"); ok {
		script.Object.Bucket, script.Object.Key, _ = strings.Cut(rest, "/")
		object := form{"s3://" + bucketPattern + "/" + objectKeyPattern, "an object such as s3://bucket/setup.sh"}
		return "", script, object.each("setup_script", setting)
	}
	if setting != "" && !isFile(setting) {
		err = fmt.Errorf("setup_script: there is no file %q here; for a script in the node image, write image:/its/path", setting)
	}
	return setting, script, err
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// bootProgramSuffix ends the key of every boot program, and of nothing else in a bucket.
const bootProgramSuffix = ".nodewake-boot"

// setupScriptSuffix has the cluster's name, because one cluster's users must not read another's script.
func setupScriptSuffix(cluster resources.Cluster) string { return ".nodewake-setup-" + string(cluster) }

// addNodeFiles uploads what a node downloads as it boots.
func (b *builder) addNodeFiles(props Props) error {
	group := b.group("NodeFiles")
	b.bootPrograms = map[catalog.Arch]resources.Object{}
	for _, arch := range architectures() {
		object, err := b.upload(group, "boot-"+string(arch), programs(props.ProgramsDir).boot(arch), bootProgramSuffix)
		if err != nil {
			return err
		}
		b.bootPrograms[arch] = object
	}
	localFile, script, err := parseSetupScript(props.SetupScript)
	b.setupScript = script
	if err == nil && localFile != "" {
		b.setupScript.Object, err = b.upload(group, "setup", localFile, setupScriptSuffix(b.name))
	}
	return err
}

// upload makes a file an asset as it is, with no zip file around it. Its key is a hash and then the suffix.
//
// Nodes may read the key with any hash in it. An instance asks for the version that it was
// launched with, which a deploy or a rollback may have replaced by then.
func (b *builder) upload(scope constructs.Construct, id, path, suffix string) (resources.Object, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return resources.Object{}, fmt.Errorf("reading a file for the nodes: %w", err)
	}
	// The CDK ends a key with the extension of the file, so it is given a copy that has the suffix.
	dir, err := os.MkdirTemp("", "nodewake-asset-")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }() // The CDK copies an asset as soon as it is made.
		path = filepath.Join(dir, id+suffix)
		err = os.WriteFile(path, content, 0o644)
	}
	if err != nil {
		return resources.Object{}, fmt.Errorf("copying a file for the nodes: %w", err)
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(content))
	// A stack uploads one file for each hash, so equal files with different suffixes need different hashes.
	asset := awss3assets.NewAsset(scope, jsii.String(id), &awss3assets.AssetProps{Path: jsii.String(path), AssetHash: jsii.String(sum + suffix)})
	object := resources.Object{Bucket: *asset.S3BucketName(), Key: *asset.S3ObjectKey(), SHA256: sum}
	b.nodeFiles = append(b.nodeFiles, resources.Object{Bucket: object.Bucket, Key: strings.Replace(object.Key, *asset.AssetHash(), "*", 1)})
	return object, nil
}
