package slurmconf

import (
	"bytes"
	"regexp"
)

var weightSetting = regexp.MustCompile(` Weight=[1-9]\d*`)

// SameButForWeights says whether two include files differ at most in their nodes'
// weights, which a running slurmctld takes without a restart.
func SameButForWeights(a, b []byte) bool {
	blank := []byte(" Weight=")
	return bytes.Equal(weightSetting.ReplaceAll(a, blank), weightSetting.ReplaceAll(b, blank))
}
