package importer

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/text/document"
)

// template evaluates CloudFormation's intrinsic functions as far as one file allows: from its
// parameters' defaults, its mappings and its conditions. The zero value knows none of those.
type template struct {
	file document.Value
	// defaultsUsed names the parameters that have been read since it was last cleared.
	defaultsUsed distinct
	// work counts the bytes of text made, and stepCost for each value evaluated.
	work int
}

// The limits on evaluating, since functions can repeat a value or refer to themselves.
const (
	stepCost     = 64
	maxWork      = 4*document.MaxValues*stepCost + 8*document.MaxSize
	maxCallDepth = 100
)

func (t *template) exhausted() bool { return t.work > maxWork }

// errNoValue is AWS::NoValue, which removes its key or its item.
var errNoValue = errors.New("AWS::NoValue")

// unknownError is the short form of a call whose value the file doesn't give, as in !Ref Subnet.
type unknownError string

func (e unknownError) Error() string { return string(e) }

// isMacro says whether a key has CloudFormation put other keys in its place.
func isMacro(key string) bool { return key == "Fn::Transform" || strings.HasPrefix(key, "Fn::ForEach") }

// asCall reads both !Name argument and {Fn::Name: argument}.
func asCall(v document.Value) (name string, argument document.Value, ok bool) {
	if v.Tag != "" {
		name, v.Tag = strings.TrimPrefix(v.Tag, "!"), ""
		return name, v, true
	}
	if len(v.Members) != 1 {
		return "", v, false
	}
	name, ok = strings.CutPrefix(v.Members[0].Key, "Fn::")
	return name, v.Members[0].Value, ok || name == "Ref"
}

// evaluate gives a call's value, and any other value as it is. The result's own items and
// fields may still be calls. An error is errNoValue or an unknownError.
func (t *template) evaluate(v document.Value, depth int) (document.Value, error) {
	t.work += stepCost + len(v.Text)
	if depth > maxCallDepth {
		t.work += maxWork
	}
	name, argument, isCall := asCall(v)
	if t.exhausted() {
		return document.Value{}, unknownError("the value")
	}
	if !isCall {
		return v, nil
	}
	result, err := t.apply(name, argument, depth+1)
	if errors.Is(err, errUnknown) {
		err = unknownError(strings.TrimSpace("!" + name + " " + firstWord(argument)))
	}
	if err != nil {
		return result, err
	}
	return t.evaluate(result, depth+1)
}

// errUnknown says that the call in hand has no known value. evaluate names the call.
var errUnknown = errors.New("unknown")

func firstWord(argument document.Value) string {
	if len(argument.Items) > 0 {
		return argument.Items[0].Scalar()
	}
	return argument.Scalar()
}

func (t *template) apply(name string, argument document.Value, depth int) (document.Value, error) {
	args := argument.Items
	switch {
	case name == "Ref":
		return t.ref(argument.Scalar(), argument.At)
	case name == "Sub" && len(args) == 2:
		return t.sub(args[0], args[1], depth)
	case name == "Sub":
		return t.sub(argument, document.Value{}, depth)
	case name == "If" && len(args) == 3:
		return t.choose(args[0].Scalar(), args[1], args[2], depth)
	case name == "FindInMap" && len(args) >= 3:
		return t.findInMap(args, depth)
	case name == "Join" && len(args) == 2:
		return t.join(args[0].Text, args[1], depth)
	case name == "Split" && len(args) == 2:
		whole, err := t.knownText(args[1], depth)
		return t.split(whole, args[0].Text, argument.At), err
	case name == "Select" && len(args) == 2:
		return t.pick(args[0], args[1], depth)
	case name == "ToJsonString": // The config is the same as text or as a mapping.
		return argument, nil
	}
	return document.Value{}, errUnknown
}

func textAt(at document.Place, text string) document.Value {
	return document.Value{At: at, Kind: document.String, Text: text}
}

// knownText evaluates an argument that decides something, and so may have no placeholder.
func (t *template) knownText(v document.Value, depth int) (string, error) {
	v, err := t.evaluate(v, depth)
	isText := v.Kind == document.String || v.Kind == document.Number || v.Kind == document.Bool
	if err == nil && (!isText || placeholderIn(v.Text) != "") {
		err = errUnknown
	}
	return v.Scalar(), err
}

// textOrPlaceholder evaluates a part of a longer text. The rest of that text may be of use
// without the part, as when it is a whole config.
func (t *template) textOrPlaceholder(v document.Value, depth int) string {
	v, err := t.evaluate(v, depth)
	switch {
	case err != nil:
		return "${" + notInNames.ReplaceAllString(err.Error(), "") + "}"
	case v.Kind == document.List || v.Kind == document.Object:
		return "${a list or a mapping}"
	}
	return v.Text
}

var notInNames = regexp.MustCompile(`^!(Ref |GetAtt )?|[^\w .:-]`)

func (t *template) ref(name string, at document.Place) (document.Value, error) {
	if name == "AWS::NoValue" {
		return document.Value{}, errNoValue
	}
	parameter := t.lookUp(t.file, "Parameters", name)
	kind, byDefault := field(parameter, "Type").Scalar(), field(parameter, "Default")
	// Such a parameter's default is a name in the Parameter Store, and not the value.
	inParameterStore := strings.HasPrefix(kind, "AWS::SSM::Parameter::Value")
	if byDefault.Kind == document.Broken || byDefault.Kind == document.Null || inParameterStore {
		return document.Value{}, errUnknown
	}
	t.defaultsUsed.add(printable(name))
	if byDefault.Kind == document.List {
		return byDefault, nil
	}
	if kind == "CommaDelimitedList" || strings.HasPrefix(kind, "List<") {
		return t.split(byDefault.Text, ",", at), nil
	}
	return textAt(at, byDefault.Text), nil
}

// lookUp is field, and counts the work.
func (t *template) lookUp(v document.Value, keys ...string) document.Value {
	for _, key := range keys {
		t.work += len(v.Members)
		v = field(v, key)
	}
	return v
}

var subVariable = regexp.MustCompile(`\$\{[^!{}][^{}]*\}`)

func (t *template) sub(pattern, variables document.Value, depth int) (document.Value, error) {
	if pattern.Kind != document.String {
		return pattern, errUnknown
	}
	pattern.Text = subVariable.ReplaceAllStringFunc(pattern.Text, func(variable string) string {
		name := strings.TrimSpace(variable[2 : len(variable)-1])
		v := t.lookUp(variables, name)
		if v.Kind == document.Broken {
			v = document.Value{Kind: document.String, Tag: "!Ref", Text: name}
		}
		return t.textOrPlaceholder(v, depth)
	})
	return pattern, nil
}

func (t *template) choose(condition string, ifTrue, ifFalse document.Value, depth int) (document.Value, error) {
	holds, known := t.holds(t.lookUp(t.file, "Conditions", condition), depth)
	switch {
	case !known:
		return document.Value{}, errUnknown
	case holds:
		return ifTrue, nil
	}
	return ifFalse, nil
}

// holds evaluates a condition.
func (t *template) holds(condition document.Value, depth int) (holds, known bool) {
	t.work += stepCost
	name, argument, _ := asCall(condition)
	args := argument.Items
	switch {
	case t.exhausted() || depth > maxCallDepth:
	case name == "Condition":
		return t.holds(t.lookUp(t.file, "Conditions", argument.Scalar()), depth+1)
	case name == "Not" && len(args) == 1:
		holds, known = t.holds(args[0], depth+1)
		return !holds, known
	case name == "Equals" && len(args) == 2:
		a, errA := t.knownText(args[0], depth+1)
		b, errB := t.knownText(args[1], depth+1)
		return a == b, errA == nil && errB == nil
	case name == "And" || name == "Or":
		decisive, allKnown := name == "Or", true
		for _, part := range args {
			holds, known = t.holds(part, depth+1)
			if known && holds == decisive {
				return decisive, true
			}
			allKnown = allKnown && known
		}
		return !decisive, allKnown
	}
	return false, false
}

func (t *template) findInMap(args []document.Value, depth int) (document.Value, error) {
	found := t.lookUp(t.file, "Mappings")
	for _, arg := range args[:3] {
		key, err := t.knownText(arg, depth)
		if err != nil {
			return found, err
		}
		found = t.lookUp(found, key)
	}
	if found.Kind == document.Broken && len(args) > 3 {
		found = field(args[3], "DefaultValue")
	}
	if found.Kind == document.Broken {
		return found, errUnknown
	}
	return found, nil
}

func (t *template) join(separator string, list document.Value, depth int) (document.Value, error) {
	list, err := t.evaluate(list, depth)
	if err != nil {
		return list, err
	}
	t.work += len(separator) * len(list.Items)
	if list.Kind != document.List || t.exhausted() {
		return list, errUnknown
	}
	var parts []string
	for _, item := range list.Items {
		parts = append(parts, t.textOrPlaceholder(item, depth))
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "${"+errNoValue.Error()+"}" })
	return textAt(list.At, strings.Join(parts, separator)), nil
}

func (t *template) split(whole, separator string, at document.Place) document.Value {
	list := document.Value{At: at, Kind: document.List}
	for part := range strings.SplitSeq(whole, separator) {
		t.work += stepCost + len(part)
		if t.exhausted() {
			break
		}
		list.Items = append(list.Items, textAt(at, part))
	}
	return list
}

func (t *template) pick(index, list document.Value, depth int) (document.Value, error) {
	written, err := t.knownText(index, depth)
	if err != nil {
		return list, err
	}
	list, err = t.evaluate(list, depth)
	if err != nil {
		return list, err
	}
	i, err := strconv.Atoi(written)
	if err != nil || i < 0 || i >= len(list.Items) {
		return list, errUnknown
	}
	return list.Items[i], nil
}
