package awslog

import (
	"path"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/nodewake/nodewake/internal/sim/emulator"
)

// readCloudWatch names the service as IAM does, which isn't how requests are signed.
func readCloudWatch(r request) reading {
	read := reading{operation: path.Base(r.URL.Path)}
	var in struct {
		AlarmName                                                    string
		AlarmNames, AlarmActions, OKActions, InsufficientDataActions []string
	}
	if cbor.Unmarshal(r.body, &in) != nil {
		return read
	}
	names := in.AlarmNames
	if in.AlarmName != "" {
		names = []string{in.AlarmName}
	}
	if len(names) == 0 {
		names = []string{"*"} // A listing is judged against all alarms, whatever its prefix.
	}
	var facts Facts
	if actions := slices.Concat(in.AlarmActions, in.OKActions, in.InsufficientDataActions); len(actions) > 0 {
		facts = Facts{"cloudwatch:AlarmActions": actions}
	}
	for _, name := range names {
		read.needs = append(read.needs, Need{
			Action: "cloudwatch:" + read.operation, Facts: facts,
			Resource: "arn:aws:cloudwatch:" + r.region + ":" + emulator.Account + ":alarm:" + name,
		})
	}
	return read
}
