package headcheck

import (
	"cmp"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/admin/doctor"
)

// defaultControllerPort is where a configless slurmd asks for its config, unless it is given a port.
const defaultControllerPort = 6817

// checkJoining checks that a new node can get its config and reach slurmctld.
func (x *exam) checkJoining(f *doctor.Findings, s settings) error {
	reply, err := x.cloud.Reply()
	if err != nil {
		f.Skip("the stack didn't say where its nodes get their config")
	} else if reply.Names.HeadNode != "" {
		x.judgeConfigless(f, s, reply.Names.HeadNode)
	}
	f.Pass(fmt.Sprintf("a node must reach this host on TCP %s, and have the user %s with that id", s["SlurmctldPort"], s["SlurmUser"]))
	return nil
}

func (x *exam) judgeConfigless(f *doctor.Findings, s settings, headNode string) {
	if unserved := x.conf.Unserved(); len(unserved) > 0 {
		f.Fail(fmt.Sprintf("%s: configless can't serve %s, and no slurmd starts without it", unserved[0].Place(), unserved[0].Include),
			"mount "+filepath.Dir(x.SlurmConf)+" in the set-up script, and deploy the stack with slurm_conf="+x.SlurmConf)
		return
	}
	if !s.has(controllerParameters, "enable_configless") {
		f.Fail("the stack's nodes ask head_node for their config, and slurmctld doesn't serve it", "run `nodewake install --configless`, or deploy the stack with slurm_conf")
	}
	host, port := headNode, defaultControllerPort
	if name, given, err := net.SplitHostPort(headNode); err == nil {
		host = name
		port, _ = strconv.Atoi(given) // The stack takes only a number.
	}
	from, to, _ := strings.Cut(s["SlurmctldPort"], "-")
	first, _ := strconv.Atoi(from)
	last, _ := strconv.Atoi(cmp.Or(to, from))
	if port < first || port > last {
		f.Fail(fmt.Sprintf("the stack's nodes ask for their config on port %d, and slurmctld listens on %s", port, s["SlurmctldPort"]),
			fmt.Sprintf("deploy the stack with head_node=%s:%d", host, first))
	}
}
