package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/pricelist"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
)

// priceFlags say what instances cost.
type priceFlags struct {
	list     string
	discount cost.Discount
	cmd      *cobra.Command
}

func (f *priceFlags) register(cmd *cobra.Command) {
	f.discount, f.cmd = cost.DefaultDiscount, cmd
	cmd.Flags().StringVar(&f.list, "prices", "", "your own USD an hour: a CSV `file` with the columns type, on_demand and spot, or TYPE=PRICE,TYPE=PRICE")
	cmd.Flags().Var(&f.discount, "spot-discount", "how much less spot costs than on-demand, in place of the spot prices that the cluster has read")
}

// read uses the built-in prices if the region was never surveyed.
func (f *priceFlags) read(region record.Region) (cost.Prices, error) {
	prices := cost.Prices{Catalog: region.Catalog(catalog.Builtin()), Source: cost.BuiltinSource, SpotDiscount: f.discount}
	prices.Survey, prices.DiscountGiven = &region, f.cmd.Flags().Changed("spot-discount")
	if len(region.Types) > 0 && region.Prices != "" {
		prices.Source = region.Prices
	}
	if f.list == "" {
		return prices, nil
	}
	if _, err := os.Stat(f.list); err != nil && strings.Contains(f.list, "=") {
		return prices.With("--prices", []byte(strings.ReplaceAll(f.list, ",", "\n")))
	}
	return readFrom(f.cmd, f.list, "a price list", func(name string, r io.Reader) (cost.Prices, error) {
		list, err := io.ReadAll(io.LimitReader(r, pricelist.MaxSize+1))
		if err != nil {
			return prices, fmt.Errorf("%s: %w", name, err)
		}
		return prices.With(name, list)
	})
}
