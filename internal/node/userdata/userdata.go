// Package userdata writes the script that cloud-init runs on every start of an
// instance. The script puts the boot program in place and has systemd run it.
package userdata

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
)

//go:embed boothook.sh
var boothook string

//go:embed download.py
var download string

// Render returns the user data of a cluster's nodes.
//
// It is a boothook, because cloud-init runs those on every start, and before
// the network is declared online: early enough to block a slurmd that the
// image enables, and to close the metadata service before any user can log in.
// An ordinary script runs once, after all of that.
func Render(cluster resources.Cluster, settings resources.NodeSettings) string {
	// Strings and numbers always encode, on one line, with map keys sorted.
	encoded, _ := json.Marshal(settings)
	// One pass, so that a setting that looks like a placeholder stays as it is.
	return "#cloud-boothook\n" + strings.NewReplacer(
		"'@CLUSTER@'", text.ShellQuote(string(cluster)),
		"'@SETTINGS@'", text.ShellQuote(string(encoded)),
		"'@X86_64@'", checksum(settings, catalog.X86),
		"'@ARM64@'", checksum(settings, catalog.ARM),
		"@TIMEOUT@", controllerTimeout(settings),
		"@DOWNLOAD@\n", withoutComments(download),
	).Replace(withoutComments(boothook))
}

// checksum is empty where the image's program is to be run. A build with
// no checksum gets one that matches no file, so it is never run.
func checksum(settings resources.NodeSettings, arch catalog.Arch) string {
	build, given := settings.BootPrograms[arch]
	if given && build.SHA256 == "" {
		return "unknown"
	}
	return text.ShellQuote(strings.ToLower(build.SHA256))
}

// controllerTimeout is in the form that sleep takes.
func controllerTimeout(settings resources.NodeSettings) string {
	if settings.ControllerTimeoutSeconds < 0 {
		return "infinity"
	}
	return strconv.Itoa(cmp.Or(settings.ControllerTimeoutSeconds, int(resources.DefaultControllerTimeout.Seconds())))
}

// withoutComments saves room in every attempt's record, which contains the user data.
func withoutComments(script string) string {
	var kept strings.Builder
	for line := range strings.Lines(script) {
		if text := strings.TrimSpace(line); text != "" && !strings.HasPrefix(text, "# ") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
