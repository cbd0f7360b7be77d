package install_test

import (
	"strings"
	"testing"
)

const ourNodes = "# Written by nodewake\nNodeName=p-n-[1-2] State=CLOUD\nNodeSet=p-n Nodes=p-n-[1-2]\nPartitionName=p Nodes=p-n\n"

func TestUninstallKeepsTheAdminsLaterEdits(t *testing.T) {
	h := newHeadNode(t, "22.05.8", "SchedulerParameters=defer\nResumeProgram=/old/resume\n"+plainConf)
	user, _, _ := strings.Cut(h.read(slurmConf), "\n")
	must(t, h.install())
	h.replace(slurmConf, "=defer,batch_sched_delay=0\n", "=bf_continue,defer,batch_sched_delay=0 # faster\n")
	h.replace(slurmConf, "PrivateData=cloud\n", "PrivateData=cloud,jobs\n")
	h.replace(slurmConf, "ResumeProgram="+h.path("usr/local/libexec/nodewake/resume"), "ResumeProgram=/new/resume")
	h.replace(slurmConf, "NodeName=metal[1-2]", "NodeName=metal[1-3]")
	h.write("etc/slurm/gres.conf", h.read("etc/slurm/gres.conf")+"NodeName=metal3 Name=nic\n")
	want := user + "\nSchedulerParameters=bf_continue,defer # faster\nResumeProgram=/new/resume\nSelectType=select/cons_tres\nPrivateData=jobs\n" +
		"NodeName=metal[1-3]\nPartitionName=metal Nodes=metal[1-2]\n"

	must(t, h.install())
	wantIn(t, h.read("usr/local/libexec/nodewake/resume"), "--site-program '/new/resume'")
	must(t, h.uninstall())
	h.wantFiles(map[string]string{slurmConf: "-rw-r--r--\n" + want, "etc/slurm/gres.conf": "-rw-r--r--\nNodeName=metal3 Name=nic\n"})
}

func TestUninstallRefuses(t *testing.T) {
	for want, arrange := range map[string]func(*headNode){
		"nodes with instances: p-n-1;": func(h *headNode) { h.showNode("p-n-1", "IDLE+CLOUD+POWERING_DOWN") },
		"nodewake policy delete p`":    func(h *headNode) { h.showNode("p-n-2", "ALLOCATED+CLOUD+POWERED_DOWN") },
		"can't say whether":            func(h *headNode) { h.steer("scontrol", "#!/bin/sh\nexit 1\n") },
		"this line names p-n":          func(h *headNode) { h.replace(slurmConf, "Nodes=metal[1-2]", "Nodes=metal[1-2],p-n") },
		"static or warm": func(h *headNode) {
			h.withPolicy(`{"partition": "p", "pools": [{"name": "n", "instance_type": "c7a.large", "warm_nodes": 1}]}`)
		},
	} {
		h := newHeadNode(t, "22.05.8", plainConf)
		must(t, h.install())
		h.write("etc/slurm/nodewake.conf", ourNodes)
		arrange(h)
		before := h.files()
		wantError(t, h.uninstall(), want)
		h.wantFiles(before)
	}
}

func TestAFailedUninstallLeavesNodewakeWorking(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	must(t, h.install())
	before := h.files()
	h.calls()
	h.steer("fails", "scontrol reconfigure")
	wantError(t, h.uninstall(), "scontrol reconfigure")
	h.wantFiles(before)
	wantIn(t, h.calls(), "systemctl enable nodewake-agent.service\nsystemctl daemon-reload\nsystemctl start nodewake-agent.service\n")
}
