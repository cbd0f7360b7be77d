package record

import "strings"

// Choice is one type that a launch may take, and where.
type Choice struct {
	InstanceType string   `json:"instance_type"`
	Subnets      []string `json:"subnets,omitempty"`
	// MaxHourlyUSD, when set, is the highest spot price to pay for each instance.
	MaxHourlyUSD float64 `json:"max_hourly_usd,omitempty"`
}

// Choices lists the request's own type, and then its Others.
func (r LaunchRequest) Choices() []Choice {
	return append([]Choice{{r.InstanceType, r.Subnets, r.MaxHourlyUSD}}, r.Others...)
}

// Among returns the request with these choices, at least one, in place of its own.
func (r LaunchRequest) Among(choices ...Choice) LaunchRequest {
	r.InstanceType, r.Subnets, r.MaxHourlyUSD, r.Others = choices[0].InstanceType, choices[0].Subnets, choices[0].MaxHourlyUSD, nil
	r.Others = append(r.Others, choices[1:]...)
	return r
}

// TypeNames lists the types of the request's choices, for people.
func (r LaunchRequest) TypeNames() string {
	names := []string{r.InstanceType}
	for _, other := range r.Others {
		names = append(names, other.InstanceType)
	}
	return strings.Join(names, " or ")
}

// IsAbout says whether an error applies to a choice. One that names no type applies to all.
func (e LaunchError) IsAbout(c Choice) bool {
	return e.InstanceType == "" || e.InstanceType == c.InstanceType
}
