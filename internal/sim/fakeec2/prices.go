package fakeec2

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/shared/catalog"
)

// GetProducts is the one action of the Price List API that the stand-in serves.
const GetProducts Action = "GetProducts"

const (
	priceListTarget     = "AWSPriceListService."
	maxProductsPageSize = 100
)

type productsRequest struct {
	ServiceCode string
	Filters     []struct{ Field, Value string }
	MaxResults  int
	NextToken   string
}

type productsReply struct {
	PriceList []string
	NextToken string `json:",omitempty"`
}

// offer is one way of renting a type, at a multiple of the catalogue's price.
type offer struct {
	tenancy, system, software string
	factor                    float64
}

// offers has, beside the plain one, those that a missing filter would let through.
func offers() []offer {
	return []offer{{"Shared", "Linux", "NA", 1}, {"Dedicated", "Linux", "NA", 1.1}, {"Shared", "Windows", "NA", 2}, {"Shared", "Linux", "SQL Std", 3}}
}

func (in productsRequest) matches(t catalog.InstanceType, o offer) bool {
	attributes := map[string]string{
		"tenancy": o.tenancy, "operatingSystem": o.system, "preInstalledSw": o.software,
		"regionCode": "us-east-1", "capacitystatus": "Used", "marketoption": "OnDemand", "productFamily": "Compute Instance",
	}
	if strings.Contains(t.Name, ".metal") {
		attributes["productFamily"] += " (bare metal)"
	}
	for _, f := range in.Filters {
		if attributes[f.Field] != f.Value {
			return false
		}
	}
	return in.ServiceCode == "AmazonEC2" && t.HourlyUSD > 0
}

// servePrices answers one call in the Price List API's JSON protocol.
func (e *EC2) servePrices(w http.ResponseWriter, r *http.Request, action Action) {
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	var in productsRequest
	var failure *apiError
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil || action != GetProducts {
		failure = badRequest("InvalidParameterException", "The stand-in serves only well-formed calls of GetProducts.")
	}
	e.mu.Lock()
	types := e.listTypes()
	failure = cmp.Or(e.faults.refusals[action], failure)
	e.mu.Unlock()

	// Encoding fails only when the client has gone.
	if failure != nil {
		w.WriteHeader(failure.status)
		_ = json.NewEncoder(w).Encode(map[string]string{"__type": failure.Code, "Message": failure.Message})
		return
	}
	_ = json.NewEncoder(w).Encode(in.page(types))
}

// page has as its token the place of the type to go on from.
func (in productsRequest) page(types []catalog.InstanceType) (page productsReply) {
	size := maxProductsPageSize
	if in.MaxResults > 0 {
		size = min(size, in.MaxResults)
	}
	from, _ := strconv.Atoi(in.NextToken)
	for n := max(from, 0); n < len(types); n++ {
		if len(page.PriceList) >= size {
			page.NextToken = strconv.Itoa(n)
			break
		}
		for _, o := range offers() {
			if in.matches(types[n], o) {
				page.PriceList = append(page.PriceList, fmt.Sprintf(`{"product":{"attributes":{"instanceType":%q}},"terms":{"OnDemand":`+
					`{"SKU.TERM":{"priceDimensions":{"SKU.TERM.RATE":{"unit":"Hrs","pricePerUnit":{"USD":"%.10f"}}}}}}}`, types[n].Name, types[n].HourlyUSD*o.factor))
			}
		}
	}
	return page
}
