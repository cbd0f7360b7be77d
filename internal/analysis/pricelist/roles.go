package pricelist

import (
	"regexp"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

// role is what a column holds, judged by its name.
type role int

const (
	unnamed role = iota
	notMoney
	// unit is a column that gives each row's currency or period.
	unit
	// usage is a column of hours used, beside which a cost is a total.
	usage
	// otherUnit is money, but not USD for an hour of a whole Linux instance.
	otherUnit
	spotMean
	spotPrice
	onDemandPrice
	// ownPrice is a site's discounted rate.
	ownPrice
	// anyPrice and anyCost name no market.
	anyPrice
	anyCost
)

func (r role) namesMarket() bool { return r == spotMean || r == spotPrice || r == onDemandPrice }

func (r role) isPrice() bool {
	return r.namesMarket() || r == ownPrice || r == anyPrice || r == anyCost
}

// roleRule gives a role to the names that have some words.
type roleRule struct {
	words *regexp.Regexp
	role  role
}

func anyWord(words string) *regexp.Regexp { return regexp.MustCompile(`\b(?:` + words + `)\b`) }

// roleOf takes the first rule that fits. A name reaches the rules as lower-case words.
func roleOf(name string, rules []roleRule) role {
	name = strings.NewReplacer("$", " usd ", "€", " eur ", "£", " gbp ", "%", " percent ").Replace(name)
	words := strings.Join(text.Words(name), " ")
	for _, rule := range rules {
		if rule.words.MatchString(words) {
			return rule.role
		}
	}
	return unnamed
}

func roleRules() []roleRule {
	return []roleRule{
		{regexp.MustCompile(`^(price )?(units?|currency|per|period|basis)$`), unit},
		{regexp.MustCompile(`^(instance |node |total )?(hours|hrs|usage)\b`), usage},
		{anyWord(`(price|rate|cost) (after|with) discount`), ownPrice},
		{anyWord(`percent|discount|spot savings?|interrupt\w*|reclaim\w*|frequency|ratio|factor|date|updated|center|centre|code|id|count`), notMoney},
		{anyWord(`v? ?cpus?|cores?|gpus?|gi? ?b|mem|memory|ram|storage|network|nodes|quantity`), notMoney},
		{anyWord(`windows|rhel|sles|suse|sql|emr|eur|gbp|chf|cny|jpy|cad|aud|inr|cents?`), otherUnit},
		{anyWord(`monthly|yearly|annual\w*|weekly|daily|(per|usd|a) (year|yr|month|week|day|min|minute|sec|second)|upfront|total`), otherUnit},
		{anyWord(`spot .*(avg|average|mean|last|past)|(avg|average|mean) .*spot`), spotMean},
		{regexp.MustCompile(`\b(months?|mo|weeks?|days?)\b|^(year|yr|minute|second)s?$`), otherUnit},
		{anyWord(`spot\w*|pre ?emptible`), spotPrice},
		{anyWord(`on ?demand\w*|od`), onDemandPrice},
		{anyWord(`our|negotiated|agreed|discounted`), ownPrice},
		{anyWord(`prices?|rates?|hourly\w*|hour|hr`), anyPrice},
		{anyWord(`costs?`), anyCost},
		{anyWord(`usd`), anyPrice},
	}
}
