package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
)

type costCommand struct {
	period startFlags
	prices priceFlags
	asCSV  bool
}

func newCost() *cobra.Command {
	var c costCommand
	cmd := withJSONFlag(&cobra.Command{
		Use:   "cost",
		Short: "Estimate what the cluster's nodes have cost",
		Long: "Estimate what the cluster's nodes have cost, by partition, pool and market: busy, idle and booting,\n" +
			"and what spot saved. It is worked out from their lifecycles, at the prices kept from each launch, and is no bill.",
		Example: "  nodewake cost --since 30d\n  nodewake cost --since 2026-03-01 --until 2026-04-01 --csv",
		Args:    cobra.NoArgs,
		RunE:    c.run,
	})
	flags := cmd.Flags()
	flags.StringVar(&c.period.since, "since", "", "count from this `time` on: an age (24h, 7d), a date, or RFC 3339 (default: every lifecycle that is kept)")
	flags.StringVar(&c.period.until, "until", "", "count up to this `time` (default now)")
	flags.StringVar(&c.period.timezone, "timezone", "UTC", "the `zone` of times that name none")
	c.prices.register(cmd)
	flags.BoolVar(&c.asCSV, "csv", false, "print one row for each pool and market")
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return cmd
}

func (c *costCommand) run(cmd *cobra.Command, _ []string) error {
	selection, _, err := c.period.selection()
	if err != nil {
		return err
	}
	store, err := openStore(cmd)
	if err != nil {
		return err
	}
	region, err := store.Region(cmd.Context())
	if err != nil {
		return err
	}
	prices, err := c.prices.read(region)
	if err != nil {
		return err
	}
	report, err := cost.Read(cmd.Context(), store, prices, selection.Period, time.Now())
	switch {
	case err != nil:
		return err
	case c.asCSV:
		fmt.Fprint(cmd.ErrOrStderr(), cost.Bullets(report.Notes))
		return report.WriteCSV(cmd.OutOrStdout())
	}
	return printResult(cmd, report, report.WriteText)
}

// priceFlags say what instances cost.
type priceFlags struct {
	list     string
	discount cost.Discount
	cmd      *cobra.Command
}

func (f *priceFlags) register(cmd *cobra.Command) {
	f.discount, f.cmd = cost.DefaultDiscount, cmd
	cmd.Flags().StringVar(&f.list, "prices", "", "your own USD an hour: a `file` of lines TYPE,ON-DEMAND[,SPOT], or TYPE=PRICE,TYPE=PRICE")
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
	list, err := os.ReadFile(f.list)
	if err != nil && strings.Contains(f.list, "=") {
		return prices.With("--prices", []byte(strings.ReplaceAll(f.list, ",", "\n")))
	}
	if err != nil {
		return prices, fileError(f.list, err, "a price list")
	}
	return prices.With(f.list, list)
}
