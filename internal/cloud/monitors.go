package cloud

import (
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/control"
)

func (w Wiring) monitors(*store.Store) []control.Monitor { return nil }
