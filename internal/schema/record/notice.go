package record

import "github.com/nodewake/nodewake/shared/lifecycle"

// Notice is EC2's word that something which nodewake didn't ask for is happening to an instance.
type Notice struct {
	Instance lifecycle.InstanceID
	Type     NoticeType
}

// NoticeType is what is happening. Each has a row in internal/cloud/plan/notice.go.
type NoticeType string

// The types of notice.
const (
	SpotWarning       NoticeType = "spot-warning"
	TerminatedOutside NoticeType = "terminated"
	StoppedOutside    NoticeType = "stopped"
	Impaired          NoticeType = "impaired"
)
