// Package events defines the messages between the head node, EC2 and the
// Lambda functions. schemas/ has their JSON Schemas and samples/ one payload
// of each kind.
//
// Any message may be lost, doubled, late or out of order, so each one states
// how things are, or should be, and none states a change.
package events

// Version is the layout version of the messages that this nodewake sends.
// Adding a field doesn't raise it; readers ignore the fields they don't know.
const Version = 1

// The EventBridge sources that nodewake listens to.
const (
	SlurmSource = "nodewake.slurm"
	EC2Source   = "aws.ec2"
)

// DetailType is EventBridge's name for a kind of event.
type DetailType string

// The kinds of event. The first two carry a Report, the others an InstanceEvent.
const (
	NodesChanged         DetailType = "Nodes Changed"
	Snapshot             DetailType = "Snapshot"
	InstanceStateChanged DetailType = "EC2 Instance State-change Notification"
	SpotWarning          DetailType = "EC2 Spot Instance Interruption Warning"
	RebalanceNotice      DetailType = "EC2 Instance Rebalance Recommendation"
)
