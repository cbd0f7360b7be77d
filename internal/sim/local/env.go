package local

import (
	"fmt"
	"os"
	"strings"

	"github.com/nodewake/nodewake/internal/durable"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/emulator"
)

const accessKeyVariable = "AWS_ACCESS_KEY_ID"

// variables make Slurm's commands, nodewake and the AWS CLI talk to the cluster and nothing else.
func variables(dir Dir, endpoint string, role resources.Role) []string {
	return []string{
		DirVariable + "=" + string(dir),
		"NODEWAKE_CLUSTER=" + string(Cluster),
		"SLURM_CONF=" + dir.forSlurm().path("etc", "slurm.conf"),
		"AWS_ENDPOINT_URL=" + endpoint,
		"AWS_REGION=" + emulator.Region,
		"AWS_DEFAULT_REGION=" + emulator.Region,
		accessKeyVariable + "=" + string(role),
		"AWS_SECRET_ACCESS_KEY=" + emulator.AccessKey,
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// overriding are the variables that would send a call somewhere else.
func overriding() []string {
	return []string{
		"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SESSION_TOKEN", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
		"AWS_USE_FIPS_ENDPOINT", "AWS_USE_DUALSTACK_ENDPOINT", "AWS_ENDPOINT_URL_DYNAMODB", "AWS_ENDPOINT_URL_SQS",
		"AWS_ENDPOINT_URL_EVENTBRIDGE", "AWS_ENDPOINT_URL_EC2", "AWS_ENDPOINT_URL_ROUTE_53", "AWS_ENDPOINT_URL_CLOUDWATCH",
		"AWS_ENDPOINT_URL_LAMBDA", "SLURM_CLUSTERS", "SLURM_CONF_SERVER",
	}
}

func writeEnvFile(dir Dir, endpoint string) error {
	var text strings.Builder
	fmt.Fprintf(&text, "# Source this file to talk to the local cluster.\nunset %s\n", strings.Join(overriding(), " "))
	for _, variable := range variables(dir, endpoint, resources.OperatorRole) {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Fprintf(&text, "export %s=%s\n", name, shellWord(value))
	}
	// Last, so that a shell which has nodewake already still finds it once this folder is gone.
	fmt.Fprintf(&text, "export PATH=\"$PATH\":%s\n", shellWord(dir.path("bin")))
	return durable.WriteFile(dir.EnvFile(), []byte(text.String()), 0o644)
}

// daemonEnv is all that the supervisor inherits, so no real credential reaches the cluster.
func daemonEnv() []string {
	env := []string{
		"PATH=" + os.Getenv("PATH") + ":/usr/local/sbin:/usr/sbin:/sbin",
		// Slurm looks sleeping nodes up by name. No name server is to be asked.
		"RES_OPTIONS=attempts:0",
	}
	for _, name := range []string{"HOME", "TZ", "LD_LIBRARY_PATH"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// SourceCommand is what a user types to talk to the cluster.
func (d Dir) SourceCommand() string { return ". " + shellWord(d.EnvFile()) }
