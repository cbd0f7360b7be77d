package wiring

import (
	"context"
	"time"

	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/aws/survey"
	"github.com/nodewake/nodewake/internal/cloud/region"
	"github.com/nodewake/nodewake/shared/catalog"
)

func (w Wiring) regionChores(tables *store.Store) []func(context.Context) error {
	surveyor := &region.Surveyor{
		Name: w.AWS.Region, Subnets: w.Settings.Subnets, Images: w.Settings.Images, Builtin: catalog.Builtin,
		Store: tables, Source: survey.New(w.AWS), Now: time.Now, Log: w.Log,
	}
	return []func(context.Context) error{surveyor.Refresh}
}
