package importer

import (
	"regexp"
	"slices"

	"github.com/nodewake/nodewake/internal/text"
)

// pattern is an entry of Include or Exclude: a regular expression for a whole
// family's or type's name.
type pattern struct {
	// source is an absent value for a pattern that is one of the tool's defaults.
	source, options *value
	text            string
	regexp          *regexp.Regexp
}

func (p pattern) found() bool { return p.regexp != nil }

type patterns []pattern

// first returns the first pattern that matches. Only its options apply. If none
// matches, the result has no regexp and no options.
func (ps patterns) first(name string) pattern {
	if i := slices.IndexFunc(ps, func(p pattern) bool { return p.regexp.MatchString(name) }); i >= 0 {
		return ps[i]
	}
	return pattern{source: &value{}, options: &value{}}
}

func (im *importer) patterns(n *value) (ps patterns) {
	const most, longest = 2000, 256
	if len(n.children) > most {
		im.fail(n, "the list has over %d patterns; use fewer and wider ones", most)
		return nil
	}
	for _, item := range im.items(n) {
		p := pattern{source: item, options: &value{}, text: item.text}
		switch {
		case !item.given():
			continue
		case item.isMapping() && len(item.children) == 1:
			p.source = item.children[0]
			p.options, p.text = p.source, p.source.key
			im.members(p.options)
		case !item.isScalar():
			im.expected(item, "a pattern, or one pattern with its settings as in r7a.medium: {UseSpot: true}")
			continue
		}
		var err error
		// The tool adds the anchors without a group, so a|b means ^a or b$, matched from the start.
		p.regexp, err = regexp.Compile("^(?:" + p.text + "$)")
		if err != nil || len(p.text) > longest {
			im.fail(item, `%q is not a short regular expression without lookarounds; write it as in r7a\..*`, text.Excerpt(p.text))
			continue
		}
		ps = append(ps, p)
	}
	return ps
}

// defaultPatterns gives the tool's default for a list that the config lacks.
func defaultPatterns(missing *value, texts ...string) (ps patterns) {
	for _, text := range texts {
		ps = append(ps, pattern{source: missing, options: &value{}, text: text, regexp: regexp.MustCompile("^(?:" + text + ")$")})
	}
	return ps
}

// The tool's defaults, as of its versions for ParallelCluster 3.12.
const (
	edaFamilies    = `[cmr]7[ai]|r7iz|[cmrx]8g|x2idn|x2iedn|x2iezn`
	edaOldFamilies = `a1|[cmr]4|d2|g3s?|h1|i3(en)?|p2|p3(dn)?|t2|x1e?`
	// edaLegacyTypes are excluded in the legacy layout.
	edaLegacyTypes  = `.*\.(micro|nano|metal.*)`
	edaMinMemoryMiB = 4096
)

// edaSurplusTypes are those that the default selection leaves out to fit
// ParallelCluster's 50 queues. With both markets, each type takes two.
func edaSurplusTypes(bothMarkets bool) []string {
	always := []string{
		`.*\.metal.*`, `c8g\.(|x|2x|4x|8x)large`, `m8g\.(|x|2x|4x)large`, `c7i\.(|4|8|16|24|48)xlarge`,
		`m7i\.(2|4|8|16|24|48)xlarge`, `x2iedn\.(|2|4|8)xlarge`, `x2idn\..*`,
	}
	if bothMarkets {
		return append(always, `c7a\..*large`, `[mr]7a\..*`, `c7i\.2xlarge`, `m7i\.xlarge`, `r7iz\.(|x|2x)large`, `x2iezn\.[24]xlarge`)
	}
	return append(always, `c7a\.(|x|4x|8x|16x|32x|48x)large`, `m7a\.(|2x|4x|8x|16x|24x|32x|48x)large`)
}
