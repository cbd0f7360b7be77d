package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
)

// priceFlags say what instances cost.
type priceFlags struct {
	list     string
	discount cost.Discount
}

func (f *priceFlags) register(cmd *cobra.Command) {
	f.discount = cost.DefaultDiscount
	cmd.Flags().StringVar(&f.list, "prices", "", "your own USD an hour: a `file` of lines TYPE,ON-DEMAND[,SPOT], or TYPE=PRICE,TYPE=PRICE")
	cmd.Flags().Var(&f.discount, "spot-discount", "how much less spot costs than on-demand")
}

// read uses the built-in prices if the region was never surveyed.
func (f *priceFlags) read(region record.Region) (cost.Prices, error) {
	prices := cost.Prices{Catalog: region.Catalog(catalog.Builtin()), Source: cost.BuiltinSource, SpotDiscount: f.discount}
	if len(region.Types) > 0 && region.Prices != "" {
		prices.Source = region.Prices
	}
	if f.list == "" {
		return prices, nil
	}
	list, err := os.ReadFile(f.list)
	if err != nil && strings.Contains(f.list, "=") {
		return prices.With("--prices", []byte(strings.ReplaceAll(f.list, ",", "\n")))
	}
	if err != nil {
		return prices, fileError(f.list, err, "a price list")
	}
	return prices.With(f.list, list)
}
