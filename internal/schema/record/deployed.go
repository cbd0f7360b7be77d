package record

// Deployed has the digest of each policy that the stack's settings last pushed.
type Deployed struct {
	Meta
	Digests map[string]string `json:"digests,omitempty"`
}
