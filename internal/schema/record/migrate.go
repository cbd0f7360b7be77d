package record

import (
	"cmp"
	"encoding/json"
)

// UnmarshalJSON derives Notice and Orphan for a record that was stored with
// their sentences alone. The sentences here are stored data: never reword them.
func (i *Instance) UnmarshalJSON(data []byte) error {
	type fields Instance
	err := json.Unmarshal(data, (*fields)(i))
	i.Notice = cmp.Or(i.Notice, map[string]NoticeType{
		"is being reclaimed by EC2":   SpotWarning,
		"was terminated from outside": TerminatedOutside,
		"was stopped from outside":    StoppedOutside,
		"fails EC2's status checks":   Impaired,
	}[i.NoticeText], NoticeType(i.NoticeText)) // A later version's notice stays a notice.
	i.Orphan = cmp.Or(i.Orphan, map[string]OrphanKind{
		"no record or node accounts for it":  Unaccounted,
		"its launch was recorded without it": Surplus,
	}[i.Reason])
	return err
}
