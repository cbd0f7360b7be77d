package awslog

import (
	"encoding/json"
	"net/url"
	"path"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/emulator"
)

// readIAM needs the role's ARN both with and without its path, because IAM knows the path only if the role exists.
func readIAM(r request) reading {
	form, _ := url.ParseQuery(string(r.body)) // An unreadable request gets the widest need.
	read := reading{operation: form.Get("Action")}
	if name := form.Get("RoleName"); name == resources.SpotRole {
		for _, role := range []string{name, resources.SpotRolePath + name} {
			read.needs = append(read.needs, Need{Action: "iam:" + read.operation, Resource: "arn:aws:iam::" + emulator.Account + ":role/" + role})
		}
	}
	return read
}

func readQuotas(r request) reading {
	read := reading{operation: r.target()}
	var in struct{ ServiceCode, QuotaCode string }
	if json.Unmarshal(r.body, &in) == nil && in.QuotaCode != "" {
		read.needs = []Need{{Action: "servicequotas:" + read.operation, Resource: r.arn(in.ServiceCode + "/" + in.QuotaCode)}}
	}
	return read
}

func readLambda(r request) reading {
	if path.Base(r.URL.Path) != "invocations" {
		return reading{}
	}
	function := path.Base(path.Dir(r.URL.Path))
	return reading{operation: "Invoke", needs: []Need{{Action: "lambda:InvokeFunction", Resource: r.arn("function:" + function)}}}
}
