package importer

import "maps"

// Reasons that several keys or formats share.
const (
	byPrice          = "nodewake weights nodes by their price"
	onlyStrategy     = "only the AllocationStrategy of the node group's own market is read"
	headNode         = "nodewake joins the head node that you have, and builds none"
	loginNodes       = "nodewake runs no login nodes"
	stacksRegion     = "nodes launch in the region that the stack is deployed in"
	storage          = `nodewake creates and mounts no storage; mount it in the "setup_script"`
	siteSlurm        = "this belongs to the head node's Slurm config, which stays yours"
	nodeRights       = `give these rights to the stack's node role, or name an "instance_profile"`
	ownImage         = `nodewake builds no image; give the stack or the policy an "image" with Slurm and munge`
	noPlacementGroup = `nodewake creates no placement group; create one, and name it in "placement_group"`
	extraGroups      = `these add to a group that the old tool made; list them with that one in the stack's or the policy's "security_groups"`
	diskType         = `the disk is of the image's type, or gp3 if it has "iops" or "throughput"`
	oldStack         = "it sets up the old tool's own stack"
	byTemplate       = `set this in a "launch_template" or in the subnet`
)

func parallelClusterReasons() reasons {
	return reasons{
		"Region":              stacksRegion,
		"HeadNode":            headNode,
		"LoginNodes":          loginNodes,
		"SharedStorage":       storage,
		"EphemeralVolume":     storage,
		"Image.Os":            ownImage,
		"AdditionalPackages":  ownImage,
		"DirectoryService":    `nodewake sets up no users; join the directory in the image or the "setup_script"`,
		"Monitoring":          "nodewake's stack has metrics and alarms of its own, and ships no logs from nodes",
		"Imds":                "nodewake's nodes always require IMDSv2",
		"AdditionalResources": oldStack,
		"CustomS3Bucket":      oldStack,
		"DeploymentSettings":  oldStack,
		"DevSettings":         oldStack,
		"Roles":               oldStack,
		"PermissionsBoundary": oldStack,
		"ResourcePrefix":      oldStack,

		"ScalingStrategy":                   "a multi-node job's nodes of one pool always launch all or nothing",
		"QueueUpdateStrategy":               "a change of policy never ends a job, and needs no strategy",
		"EnableMemoryBasedScheduling":       "SelectTypeParameters in the head node's slurm.conf decides this",
		"SlurmSettings.CustomSlurmSettings": siteSlurm,
		"CustomSlurmSettingsIncludeFile":    siteSlurm,
		"Database":                          siteSlurm,
		"ExternalSlurmdbd":                  siteSlurm,
		"MungeKeySecretArn":                 `give it to the stack as "munge_secret"`,
		"Dns":                               "the stack's settings decide on DNS, and Slurm takes each node's address from its registration",

		"CustomActions":            `these scripts expect ParallelCluster's bootstrap and take arguments; call what you need of them from one "setup_script"`,
		"HealthChecks":             "nodewake runs no GPU health check; use Slurm's Prolog or HealthCheckProgram",
		"AssignPublicIp":           byTemplate,
		"Proxy":                    `set the proxy in the image or the "setup_script"`,
		"AdditionalSecurityGroups": extraGroups,
		"InstanceRole":             `a policy takes a profile, not a role; name the role's profile in "instance_profile"`,
		"S3Access":                 nodeRights,
		"AdditionalIamPolicies":    nodeRights,
		"RootVolume.Encrypted":     "nodewake always encrypts a node's disks",
		"RootVolume.VolumeType":    diskType,
		"StaticNodePriority":       byPrice,
		"DynamicNodePriority":      byPrice,
		"GdrSupport":               "GPUDirect RDMA depends on the image's drivers",
	}
}

// edaReasons include ParallelCluster's, whose keys may stand under ClusterConfig.
func edaReasons() reasons {
	all := parallelClusterReasons()
	maps.Copy(all, reasons{
		"StackName":                     oldStack,
		"ClusterName":                   oldStack,
		"termination_protection":        oldStack,
		"ParallelClusterConfig.Version": oldStack,
		"ParallelClusterConfig.Enable":  oldStack,
		"VpcId":                         `give it to the stack as "vpc"`,
		"ErrorSnsTopicArn":              "nodewake's alarms are set up with its stack",
		"SshKeyPair":                    `set the key pair in a "launch_template"`,
		"TimeZone":                      "the image sets a node's time zone",
		"MungeKeySecret":                all["MungeKeySecretArn"],
		"SlurmCtl":                      headNode,
		"Dcv":                           headNode,
		"ExternalLoginNodes":            loginNodes,
		"Slurmdbd":                      siteSlurm,
		"SlurmDbd":                      siteSlurm,
		"Federation":                    siteSlurm,
		"Licenses":                      siteSlurm,
		"OnPremComputeNodes":            siteSlurm,
		"storage":                       storage,
		"SlurmNodeAmis":                 ownImage,
		"AmiMap":                        ownImage,
		"Regions":                       `a cluster launches in one region; put that region's subnets in "subnets"`,
		"AlwaysOnNodes":                 `the nodes have new names; set "static_nodes" on their pools`,
		"AlwaysOnPartitions":            `the partitions have new names; set "static_nodes" on their pools`,
		"Xio":                           "nodewake launches only EC2 instances, and no Exostellar machines",
	})
	return all
}

func pluginReasons() reasons {
	return reasons{
		"Region":                  stacksRegion,
		"ProfileName":             "the stack's functions launch the nodes, with their own role",
		"OnDemandOptions":         onlyStrategy,
		"SpotOptions":             onlyStrategy,
		"LaunchTemplateOverrides": "only an override's InstanceType is read",
	}
}
