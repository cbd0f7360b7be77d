package policy

// Launch is how a pool's instances differ from the stack's defaults.
type Launch struct {
	Image           string   `json:"image,omitempty"`
	Subnets         []string `json:"subnets,omitempty"`
	SecurityGroups  []string `json:"security_groups,omitempty"`
	InstanceProfile string   `json:"instance_profile,omitempty"`
	// SetupScript is s3://bucket/key, or an absolute path in the image.
	SetupScript    string         `json:"setup_script,omitempty"`
	Disk           Disk           `json:"disk,omitzero"`
	LaunchTemplate LaunchTemplate `json:"launch_template,omitzero"`
	// CapacityReservation is a reservation's id, or the ARN of a group of them.
	CapacityReservation string `json:"capacity_reservation,omitempty"`
	// PlacementGroup is a group's name or id.
	PlacementGroup string            `json:"placement_group,omitempty"`
	EFA            bool              `json:"efa,omitempty"`
	Tags           map[string]string `json:"tags,omitempty"`
	Label          string            `json:"label,omitempty"`
}

// Disk is the root volume. A zero field keeps the image's own value.
type Disk struct {
	SizeGiB int `json:"size_gib,omitempty"`
	// Throughput and InitializationRate are in MiB/s.
	Throughput         int `json:"throughput,omitempty"`
	IOPS               int `json:"iops,omitempty"`
	InitializationRate int `json:"initialization_rate,omitempty"`
}

// LaunchTemplate names one of the admin's templates, by either ID or Name.
type LaunchTemplate struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	// Version is a number, "$Latest", or "$Default", as is an empty one.
	Version string `json:"version,omitempty"`
}
