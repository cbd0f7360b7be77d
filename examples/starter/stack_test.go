//go:build cdk

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"
	"github.com/aws/jsii-runtime-go"
	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

func TestMain(m *testing.M) {
	defer jsii.Close()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type resource struct {
	Type, DeletionPolicy string
	DependsOn            []string
	CreationPolicy       json.RawMessage
	Properties           json.RawMessage
}

type template map[string]resource

// programs stands in for one release's compiled programs, which take minutes to build.
func programs(t *testing.T, release string) string {
	dir := t.TempDir()
	files := []string{"nodewake", "nodewake-agent", "nodewake-hook", "nodewake-boot-x86_64", "nodewake-boot-arm64"}
	for _, f := range resources.Functions() {
		files = append(files, string(f)+"/bootstrap")
	}
	for _, file := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, file), []byte(file+release), 0o755))
	}
	return dir
}

func appWith(t *testing.T, context map[string]any) awscdk.App {
	return awscdk.NewApp(&awscdk.AppProps{Outdir: jsii.String(t.TempDir()), Context: &context})
}

// synthesized also fails on a cycle of dependencies, and on a look-up that would need credentials.
func synthesized(t *testing.T, release string, context map[string]any) template {
	t.Helper()
	app := appWith(t, context)
	s, err := settingsFrom(app)
	must(t, err)
	s.headPrograms = programs(t, release)
	s.stackPrograms = s.headPrograms
	stack, err := newStack(app, s)
	must(t, err)
	encoded, err := json.Marshal((*assertions.Template_FromStack(stack, nil).ToJSON())["Resources"])
	must(t, err)
	manifest, err := os.ReadFile(filepath.Join(*app.Outdir(), "manifest.json"))
	must(t, err)
	if strings.Contains(string(manifest), `"missing"`) {
		t.Errorf("the app looks something up: %s", manifest)
	}
	var tpl template
	must(t, json.Unmarshal(encoded, &tpl))
	return tpl
}

// text joins the properties of the resources whose logical ids start with prefix.
func (tpl template) text(prefix string) (text string) {
	for id, r := range tpl {
		if strings.HasPrefix(id, prefix) {
			text += string(r.Properties)
		}
	}
	return text
}

func wantAll(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %s: %s", what, part, text)
		}
	}
}

func TestStack(t *testing.T) {
	tpl := synthesized(t, "1", nil)
	head := tpl[headNodeID]
	nodeSetup, err := os.ReadFile("node-setup.sh")
	must(t, err)

	t.Run("only the cluster's own groups are let in", func(t *testing.T) {
		want := []string{
			"HeadGroup from NodeGroup: tcp 60001-63000", "HeadGroup from NodeGroup: tcp 6817-6817",
			"HomeFilesEfsSecurityGroup from HeadGroup: tcp 2049-2049", "HomeFilesEfsSecurityGroup from NodeGroup: tcp 2049-2049",
			"NodeGroup from HeadGroup: tcp 6818-6818", "NodeGroup from NodeGroup: -1 0-0",
		}
		if diff := cmp.Diff(want, ingress(t, tpl)); diff != "" {
			t.Error(diff)
		}
		wantAll(t, "the head node's interface", tpl.text("HeadInterface"), "VpcPrivateSubnet1", "HeadGroup")
		wantAll(t, "slurm.conf", headNodeScript, fmt.Sprint("SlurmctldPort=", slurmctldPort), fmt.Sprint("SlurmdPort=", slurmdPort),
			fmt.Sprintf("SrunPortRange=%d-%d", firstSrunPort, lastSrunPort))
	})

	t.Run("the head node has its rights, and none in EC2", func(t *testing.T) {
		rights := tpl.text("HeadRole")
		wantAll(t, "its role", rights, "ClusterHeadNodePolicy", "ClusterOperatorPolicy", "AmazonSSMManagedInstanceCore",
			"secretsmanager:GetSecretValue", "cloudformation:SignalResource", "ssm:GetParameter", "s3:GetObject")
		if strings.Contains(rights, `"ec2:`) || strings.Contains(rights, `"Resource":"*"`) {
			t.Errorf("its role has too much: %s", rights)
		}
		wantAll(t, "the instance", string(head.Properties), `"HttpTokens":"required"`, `"Encrypted":true`)
	})

	t.Run("the script is given its variables, and is waited for", func(t *testing.T) {
		for _, needed := range regexp.MustCompile(`\$\{(\w+):\?\}`).FindAllStringSubmatch(headNodeScript, -1) {
			wantAll(t, "the user data", string(head.Properties), `\n`+needed[1]+`='`)
		}
		wantAll(t, "the user data", string(head.Properties), `"#!/bin/bash\nCLUSTER='starter'`, "RESOURCE='HeadNode'", "nodewake install")
		wantAll(t, "the creation policy", string(head.CreationPolicy), "ResourceSignal")
		if size := len(head.Properties); size > 16<<10 {
			t.Errorf("the user data may take %d bytes, and EC2 allows 16 KB", size)
		}
	})

	t.Run("nodes can find Slurm, the key and /home", func(t *testing.T) {
		wantAll(t, "the functions' settings", tpl.text("ClusterFunctionssweeperFunction"),
			"PrimaryPrivateIpAddress", "MungeKey", "debianrelease13latestamd64", "NodeGroup", "VpcPrivateSubnet2")
		wantAll(t, "the first policy", tpl.text("ClusterDeployment"), "m6i.large")
		wantAll(t, "the record", tpl.text("HomeName"), homeName, "HomeFiles")
		wantAll(t, "node-setup.sh", string(nodeSetup), homeName+":/ /home")
		wantAll(t, "head-node.sh", headNodeScript, homeName+":/ /home")
	})

	t.Run("a destroy drains first, and keeps /home", func(t *testing.T) {
		wantAll(t, "what the head node waits for", strings.Join(head.DependsOn, " "),
			"NATGateway", "VpcPrivateSubnet1DefaultRoute", "VpcS3", "HomeFilesEfsMountTarget1", "HomeName", "HeadRoleDefaultPolicy")
		drains := slices.ContainsFunc(ofType(tpl, "Custom::NodewakeCluster"), func(r resource) bool { return slices.Contains(r.DependsOn, headNodeID) })
		kept := slices.ContainsFunc(ofType(tpl, "AWS::EFS::FileSystem"), func(r resource) bool { return r.DeletionPolicy == "RetainExceptOnCreate" })
		if !drains || !kept {
			t.Errorf("the head node outlasts the drain: %t; /home is kept: %t", drains, kept)
		}
	})

	t.Run("a new release or node image leaves the head node alone", func(t *testing.T) {
		const baked = "ami-0123456789abcdef0"
		later := synthesized(t, "2", map[string]any{"node_image": baked})
		if diff := cmp.Diff(string(head.Properties), string(later[headNodeID].Properties)); diff != "" {
			t.Error(diff)
		}
		wantAll(t, "the instance", string(head.Properties), `"ImageId":"resolve:ssm:`)
		wantAll(t, "the functions' settings", later.text("ClusterFunctionssweeperFunction"), baked)
		if tpl.text("HeadProgramsUrl") == later.text("HeadProgramsUrl") {
			t.Error("nodewake-update would fetch the old programs")
		}
	})
}

func ofType(tpl template, kind string) (found []resource) {
	for _, r := range tpl {
		if r.Type == kind {
			found = append(found, r)
		}
	}
	return found
}

// ingress lists every rule that lets traffic in.
func ingress(t *testing.T, tpl template) (rules []string) {
	for _, group := range ofType(tpl, "AWS::EC2::SecurityGroup") {
		// The CDK writes a rule for an address range into the group itself.
		if strings.Contains(string(group.Properties), "SecurityGroupIngress") {
			rules = append(rules, string(group.Properties))
		}
	}
	for _, r := range ofType(tpl, "AWS::EC2::SecurityGroupIngress") {
		var rule struct {
			To       reference `json:"GroupId"`
			From     reference `json:"SourceSecurityGroupId"`
			Protocol string    `json:"IpProtocol"`

			FromPort, ToPort int
		}
		must(t, json.Unmarshal(r.Properties, &rule))
		rules = append(rules, fmt.Sprintf("%s from %s: %s %d-%d", rule.To, rule.From, rule.Protocol, rule.FromPort, rule.ToPort))
	}
	slices.Sort(rules)
	return rules
}

type reference struct {
	Attribute [2]string `json:"Fn::GetAtt"`
}

func (r reference) String() string {
	return regexp.MustCompile(`[0-9A-F]{8}$`).ReplaceAllString(r.Attribute[0], "")
}

func TestEveryBadSettingIsNamed(t *testing.T) {
	_, err := settingsFrom(appWith(t, map[string]any{"cluster": "it's", "head_type": 3, "node_image": "debian"}))
	wantAll(t, "the error", fmt.Sprint(err), `cluster: "it's" is not`, "head_type: 3 is not", `node_image: "debian" is not`)
}
