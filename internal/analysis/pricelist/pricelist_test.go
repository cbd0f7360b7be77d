package pricelist_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/analysis/pricelist"
	"github.com/nodewake/nodewake/shared/catalog"
)

func readable() map[pricelist.Price][]string {
	return map[pricelist.Price][]string{
		{OnDemand: 0.4, Spot: 0.15}: {
			"c7a.2xlarge,0.40,0.15",
			"c7a.2xlarge,0.40,0.15,agreed rate",
			"c7a.2xlarge 0.40 0.15 # agreed",
			"c7a.2xlarge=0.40,0.15",
			"type,on_demand,spot\nc7a.2xlarge,0.40,0.15\n",
			"type,on_demand,spot\rc7a.2xlarge,0.40,0.15\r",
			"type,spot,on_demand\nc7a.2xlarge,0.15,0.40\n",
			"# type,spot,on_demand\n# c7a.large,9,8\nc7a.2xlarge,0.15,0.40\n",
			"SpotPrice,OnDemandPrice,InstanceType\n0.15,0.40,c7a.2xlarge\n",
			"type,on_demand,spot,note\nc7a.2xlarge,0.40,0.15,\"agreed, for\nthis year\"\n",
			",type,,spot,vCPUs,price,\n,c7a.2xlarge,,0.15,8,0.40,\n,,,,,,\n",
			"#,type,spot,price\n1,c7a.2xlarge,0.15,0.40\n",
			"Spot and on-demand prices,,\n\nInstance type,Spot ($/h),On-Demand ($/h)\n,USD,USD\nC7A.2xlarge,$0.15,$0.40\nTotal,0.15,0.40\nSource: finance\n",
			"sep=;\r\nTyp;Spot;On Demand\r\nc7a.2xlarge;0,15;0,40\r\n",
			"type, spot, on_demand\n\"c7a.2xlarge\", \"0,15\", \"0,40\"\n",
			"type\tnote\tspot\ton demand\nc7a.2xlarge\t\t0.15\t0.40\n",
			"| Type | Spot | On-demand |\n|---|---|---|\n| c7a.2xlarge | 0.15 | 0.40 |\n",
			"Instance type   Spot   On demand\n-------------   ----   ---------\nc7a.2xlarge     0.15   0.40\n",
			"type,on_demand,spot (30 day avg)\nc7a.2xlarge,0.40,0.15\n",
			"type,on_demand,spot_last_month\nc7a.2xlarge,0.40,0.15\n",
			"type,preemptible,negotiated\nc7a.2xlarge,0.15,0.40\n",
			"Typ;Preis;Spot\nc7a.2xlarge;0,40;0,15\n",
			"type,market,price\nc7a.2xlarge,spot,0.15\nc7a.2xlarge,on-demand,0.40\n",
			"type,spot,on_demand\nc7a.2xlarge,0.15,\ntype,spot,on_demand\nc7a.2xlarge,0.15,0.40\n",
			"type,on_demand,monthly cost,spot discount,spot\nc7a.2xlarge,0.40,292,62.5,0.15\n",
			"Name,API Name,Instance Memory,vCPUs,On Demand,Linux Reserved cost,Linux Spot Minimum cost,Linux Spot Average cost,Windows On Demand cost\n" +
				"C7A Double Extra Large,c7a.2xlarge,16 GiB,8 vCPUs,$0.4000 hourly,$0.27 hourly,$0.12 hourly,$0.15 hourly,unavailable\n",
		},
		{OnDemand: 0.4}: {
			`{"c7a.2xlarge": 0.4}`,
			"c7a.2xlarge=0.4",
			"c7a.2xlarge: 0.4",
			"c7a.2xlarge 0,4",
			"Our prices\nc7a.2xlarge 0.4",
			"Prices, 2026\nc7a.2xlarge,0.4,",
			"# prices, not spot\n\nc7a.2xlarge,0.4,-",
			"type,on_demand,spot_savings\nc7a.2xlarge,0.40,0.62\n",
			"type,contract,on_demand\nc7a.2xlarge,2026 #14,0.40\n",
			"type,price source,price\nc7a.2xlarge,finance,0.40\n",
			"TermType,Unit,PricePerUnit,Currency,Instance Type\nOnDemand,Hrs,0.4000000000,USD,c7a.2xlarge\n",
			"Typ;Preis\nc7a.2xlarge;0,4",
			"type,vcpus,price\nc7a.2xlarge,8,0.40\n",
			"type,price,memory_gib\nc7a.2xlarge,0.40,16\n",
			"type,price per vCPU,hourly_usd\nc7a.2xlarge,0.05,0.40\n",
			"type,spot,on_demand\nc7a.2xlarge,#N/A,0.40\nc7a.large,,\n",
			"type,on_demand,spot\nc7a.2xlarge,0.40,0.00\n",
			"type,on_demand,spot\nc7a.2xlarge,0.40,0\n",
		},
		{Spot: 0.15}: {
			"type,on_demand,spot\nc7a.2xlarge,,0.15\n",
			"c7a.2xlarge,,0.15\n",
			"type,purchase_option,price\nc7a.2xlarge,Spot Instances,0.15\n",
			"type,spot\nc7a.2xlarge,0.15\n",
			"type,vcpus,spot_price\nc7a.2xlarge,8,0.15\n",
			"type,purchase,usd\nc7a.2xlarge,Spot,0.15\n",
		},
		{OnDemand: 0.15, Spot: 0.2}: {"type,on_demand,spot\nc7a.2xlarge,0.15,0.20\n"},
	}
}

func TestFormsOfAList(t *testing.T) {
	for price, forms := range readable() {
		for _, form := range forms {
			got, err := pricelist.Read("list", []byte(form), catalog.Builtin())
			want := map[string]pricelist.Price{"c7a.2xlarge": price}
			if err != nil || !cmp.Equal(got.Prices, want) {
				t.Errorf("%q: got %v, %v; want %v", form, got, err, want)
			}
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for list, want := range map[string]string{
		"":                              "list: it has no prices",
		"type,on_demand\n":              "list: it has no prices",
		"type,on_demand\nc7a.large,\n":  "list:2: write a type",
		"\nc7a.lagre,1":                 `list:2: unknown type "c7a.lagre"; did you mean "c7a.large"?`,
		"c7a-large,1\nm7a.large,1":      `list:1: unknown type "c7a-large"; did you mean "c7a.large"?`,
		"c\x007\x00a\x00":               "UTF-16 without a byte order mark",
		"c7a.large,cheap":               `list:1: "cheap" is not a price`,
		"c7a.large,NaN":                 `list:1: "NaN" is not a price`,
		"c7a.large,-1":                  `list:1: "-1" is not a price`,
		"c7a.large,€0.1":                `list:1: "€0.1" is not a price in USD`,
		"c7a.large,0,10":                `list:1: "0" is not a price above 0`,
		"c7a.large\nm7a.large,1":        "list:1: write a type",
		`{"c7a.large": "x"}`:            "write {",
		`{"c7a.large": 0}`:              "above 0",
		`[{"type": "c7a.large"}]`:       "write {",
		"c7a.2xlarge,0.15,0.40":         "list:1: the second price is higher than the first",
		"c7a.2xlarge,8,0.40":            "list:1: 8 looks like the type's vCPUs or memory",
		"c7a.2xlarge,8,16,0.40":         "list:1: write a type",
		"c7a.2xlarge,0.15,spot":         "list:1: write a type",
		"c7a.large,0.1\nc7a.large,0.2":  "list:2: c7a.large has another price on line 1",
		"type,price\nc7a.8xlarge,1,64":  "list:2: the row has more cells than the header on line 1",
		"type,a,b\nc7a.large,0.1,0.05":  "list:1: the header doesn't say which column",
		"type,vcpus\nc7a.large,2":       "list:1: the header doesn't say which column",
		"Typ;Spot;Preis\nc7a.large;1;2": "list:1: the header doesn't say which column",

		"type,on_demand,spot\nc7a.8xlarge,1,64":                   "list:2: the spot price, 64, is far above",
		"type,list price,our price\nc7a.large,0.1,0.08":           `list:1: either "list price" or "our price" could be the price`,
		"type,on_demand,our_price\nc7a.large,0.1,0.08":            `list:1: either "on_demand" or "our_price"`,
		"type,price,price after discount\nc7a.large,0.1,0.08":     `list:1: either "price" or "price after discount"`,
		"type,Usage (Hrs),Cost ($)\nc7a.large,100,10.26":          `list:1: the column "Cost ($)" is not in USD an hour`,
		"type,price,unit\nc7a.large,75,month":                     `list:2: the row's unit is "month"`,
		"type,price,currency\nc7a.large,0.09,EUR":                 `list:2: the row's unit is "EUR"`,
		"type,price\nc7a.large,cheap":                             `list:2: "cheap" is not a price`,
		"type,USD per month\nc7a.large,74.9":                      `list:1: the column "USD per month" is not in USD an hour`,
		"type,on_demand_eur\nc7a.large,0.09":                      `list:1: the column "on_demand_eur" is not in USD an hour`,
		"type on_demand spot\nc7a.large      0.04":                "list:2: the row has 2 cells, and the header on line 1 has 3",
		"type,price,note\nc7a.large,0.1,\"ours\nm7a.large,0.2,\n": "list:2: a quote is never closed",
		"type,price\nc7a.large,0.1\ntype,spot\nm7a.large,0.04":    "list:3: this header differs",
		strings.Repeat("c7a.large,x\n", 25):                       "list: and 15 more problems",
		strings.Repeat("\n", 50_001):                              "at most 16 MiB and 50000 lines",
		strings.Repeat("\x00", pricelist.MaxSize+1):               "at most 16 MiB",
	} {
		got, err := pricelist.Read("list", []byte(list), catalog.Builtin())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, %v; want %q", list, got, err, want)
		}
	}
}

func TestColumnsThatMightBePricesAreNamed(t *testing.T) {
	got, err := pricelist.Read("list", []byte("type,vcpus,on_demand,reserved,note\nc7a.large,2,0.1,0.07,ours\n"), catalog.Builtin())
	if err != nil || !cmp.Equal(got.Ignored, []string{"reserved"}) {
		t.Errorf("got %v, %v; want the column reserved", got.Ignored, err)
	}
}

func TestAnExportMayHaveNewerTypes(t *testing.T) {
	types, _ := catalog.Builtin().Match("*")
	var export strings.Builder
	export.WriteString("type,price\nc99a.large,0.5\n")
	for _, known := range types {
		fmt.Fprintf(&export, "%s,0.25\n", known.Name)
	}
	got, err := pricelist.Read("list", []byte(export.String()), catalog.Builtin())
	if err != nil || len(got.Prices) != len(types) || !cmp.Equal(got.Unknown, []string{"c99a.large"}) {
		t.Errorf("got %d prices, unknown %v and %v; want %d and c99a.large", len(got.Prices), got.Unknown, err, len(types))
	}
}

func FuzzRead(f *testing.F) {
	for _, forms := range readable() {
		for _, form := range forms {
			f.Add(form)
		}
	}
	known := catalog.Builtin()
	f.Fuzz(func(t *testing.T, list string) {
		got, err := pricelist.Read("list", []byte(list), known)
		if err != nil && !strings.HasPrefix(err.Error(), "list:") {
			t.Errorf("%v doesn't name the file", err)
		}
		for name, price := range got.Prices {
			if !(price.OnDemand >= 0 && price.Spot >= 0 && price.OnDemand+price.Spot > 0) {
				t.Errorf("%s costs %v", name, price)
			}
		}
	})
}
