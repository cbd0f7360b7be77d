package resources

// DeploymentProperty is the one property of the stack's custom resource. Its
// value is a Deployment as a JSON string.
const DeploymentProperty = "Deployment"

// Deployment is what CloudFormation tells the stack-events function.
type Deployment struct {
	Cluster Cluster `json:"cluster"`
	// Policies has the JSON of each partition's policy in the stack's settings.
	Policies map[string]string `json:"policies,omitempty"`
	// HostedZone is here so that a new zone makes CloudFormation send an update.
	HostedZone string `json:"hosted_zone,omitempty"`
	// ForceDestroy lets teardown end instances that have jobs, or may have.
	ForceDestroy bool `json:"force_destroy,omitempty"`
}

// ForceDestroyItem is the key of an item that an admin can put in the state
// table, to the same effect as ForceDestroy.
const ForceDestroyItem = "force-destroy"
