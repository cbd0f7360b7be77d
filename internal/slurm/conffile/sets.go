package conffile

import (
	"slices"
	"strings"
)

// SetsWith lists the NodeSets that take every node with one of the features.
func (c Config) SetsWith(features []string) (sets []Line) {
	for _, line := range c {
		if line.Get("NodeSet") != "" && slices.Contains(features, line.Get("Feature")) {
			sets = append(sets, line)
		}
	}
	return sets
}

// Features lists those that the nodes have, with repeats.
func (c Config) Features() (features []string) {
	for _, line := range c {
		if list := line.Get("Features"); list != "" && line.Get("NodeName") != "" {
			features = append(features, strings.Split(list, ",")...)
		}
	}
	return features
}
