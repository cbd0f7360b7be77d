package cloud

import (
	"context"

	"github.com/nodewake/nodewake/internal/aws/store"
)

func (w Wiring) regionChores(*store.Store) []func(context.Context) error { return nil }
