// Package infra builds a cluster's AWS resources with the CDK: as a stack of
// their own with NewStack, or inside an admin's stack with NewCluster.
//
// Construct ids make CloudFormation's logical ids. Changing one replaces the
// resource, which loses a table's items, so they are pinned by a test.
package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsroute53"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/internal/topology"
)

// Cluster is the cloud side of one Slurm cluster.
type Cluster struct {
	// Construct is the scope that holds all of the cluster's resources.
	Construct constructs.Construct
	// Deployment is the resource whose deletion drains the cluster. Make it
	// depend on whatever must outlast the nodes, such as the head node.
	Deployment constructs.Construct
	// HeadNodePolicy is all that the head node's role needs.
	HeadNodePolicy awsiam.IManagedPolicy
	// OperatorPolicy allows changing policies, pausing and recycling, and all that ReaderPolicy does.
	OperatorPolicy awsiam.IManagedPolicy
	// ReaderPolicy allows the commands that only look.
	ReaderPolicy awsiam.IManagedPolicy
	// NodeRole is the compute nodes' role.
	NodeRole awsiam.IRole
	// NodePolicy is all that a role in Props.NodeRoles needs to boot a node.
	NodePolicy awsiam.IManagedPolicy
	// AlarmTopic is where alarms go.
	AlarmTopic awssns.ITopic
	// Zone holds the nodes' names. It is nil with EC2Names.
	Zone awsroute53.IHostedZone
}

// NewCluster adds a cluster's resources to a stack. Unless props.ProgramsDir
// is set, it compiles the programs, which takes the go command.
func NewCluster(scope constructs.Construct, id string, props Props) (*Cluster, error) {
	props = props.withDefaults()
	if err := props.validate(); err != nil {
		return nil, err
	}
	if props.ProgramsDir == "" {
		dir, cleanUp, err := buildPrograms()
		if err != nil {
			return nil, err
		}
		// The CDK copies an asset as soon as it is made.
		defer cleanUp()
		props.ProgramsDir = dir
	}
	r := &resources{scope: constructs.NewConstruct(scope, jsii.String(id)), name: topology.Cluster(props.Name)}
	return r.addAll(props)
}

func (r *resources) addAll(props Props) (*Cluster, error) {
	r.addTables(props)
	r.addMessaging()
	r.alarmScope = r.group("Alarms")
	r.alarmTopic = r.newAlarmTopic(r.alarmScope, props)
	zone := r.addZone(props)
	if err := r.addNodeFiles(props); err != nil {
		return nil, err
	}
	r.addNodeRole(props)
	if err := r.addFunctions(props); err != nil {
		return nil, err
	}
	r.addTriggers()
	r.addAlarms(props)
	cluster := &Cluster{
		Construct:      r.scope,
		HeadNodePolicy: r.addHeadNodePolicy(props),
		OperatorPolicy: r.newManagedPolicy("OperatorPolicy", topology.OperatorRole, r.operatorGrants()),
		ReaderPolicy:   r.newManagedPolicy("ReaderPolicy", topology.ReaderRole, r.readerGrants()),
		NodeRole:       r.nodeRole,
		NodePolicy:     r.newManagedPolicy("NodePolicy", topology.NodeRole, r.nodeGrants(props)),
		AlarmTopic:     r.alarmTopic,
		Zone:           zone,
	}
	deployment, err := r.addDeployment(props)
	if err != nil {
		return nil, err
	}
	cluster.Deployment = deployment
	return cluster, nil
}
