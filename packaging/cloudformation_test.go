//go:build moto

package packaging_test

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/catalog"
)

func TestTheDocumentedCommandsDeployUpgradeAndRemove(t *testing.T) {
	a := newAccount(t)
	a.unpackWithout("Custom::")
	a.wantLinkedFiles("deploy.md", "first-run.md", "security.md", "policies.md", "images.md")
	a.makeNextRelease()
	for _, name := range []string{release, nextRelease} {
		a.run(fmt.Sprintf("tar czf %[1]s.tar.gz %[1]s", name))
		must(t, os.RemoveAll(filepath.Join(a.dir, name)))
	}
	commands := func(heading string) { a.run(documented(t, "deploy.md", heading, "sh")) }

	commands("## Deploy with CloudFormation")
	settings := a.settings()
	want := settings
	want.Cluster, want.Subnets = cluster, []string{"subnet-0123456789abcdef0", "subnet-0123456789abcdef1"}
	want.Images = map[catalog.Arch]string{catalog.X86: "ami-0123456789abcdef0"}
	want.Node = resources.NodeSettings{
		BootPrograms: settings.Node.BootPrograms, HeadNode: "10.0.0.10", Names: resources.Route53Names, Domain: "eda.nodewake.internal",
	}
	if diff := cmp.Diff(want, settings); diff != "" || settings.HostedZone == "" {
		t.Errorf("the functions' settings have the zone %q, and (-want +got):\n%s", settings.HostedZone, diff)
	}
	a.wantBootPrograms(settings, "nodewake/")
	// Through a change set, moto reports a stack as complete even if it failed halfway.
	a.wantCounts(len(resources.Tables()), len(resources.Functions()))

	commands("### Update with CloudFormation")
	a.wantBootPrograms(a.settings(), "next/")

	if attached := a.detachPolicies(); !strings.Contains(attached, "slurm-head-node") {
		t.Errorf("the head node's role got no policy; these did:\n%s", attached)
	}
	commands("## Remove the stack")
	a.wantCounts(0, 0)
}

// wantLinkedFiles checks that the unpacked release has what some of its pages link to.
func (a *account) wantLinkedFiles(pages ...string) {
	a.t.Helper()
	docs := filepath.Join(a.dir, release, "docs")
	for _, page := range pages {
		for _, link := range regexp.MustCompile(`\]\((\.\./[^)#]+)`).FindAllStringSubmatch(read(a.t, docs, page), -1) {
			if _, err := os.Stat(filepath.Join(docs, link[1])); err != nil {
				a.t.Errorf("%s links to %s, which the release lacks", page, link[1])
			}
		}
	}
}

func (a *account) wantBootPrograms(settings resources.Settings, prefix string) {
	a.t.Helper()
	for arch, machine := range map[catalog.Arch]elf.Machine{catalog.X86: elf.EM_X86_64, catalog.ARM: elf.EM_AARCH64} {
		object := settings.Node.BootPrograms[arch]
		content := []byte(a.run("aws s3 cp s3://" + object.Bucket + "/" + object.Key + " -"))
		program, err := elf.NewFile(bytes.NewReader(content))
		must(a.t, err)
		if fmt.Sprintf("%x", sha256.Sum256(content)) != object.SHA256 || program.Machine != machine || !strings.HasPrefix(object.Key, prefix) {
			a.t.Errorf("the boot program for %s is %+v, for %s; want a key under %s and its file's checksum", arch, object, program.Machine, prefix)
		}
	}
}
