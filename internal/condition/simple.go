package condition

import (
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

// A simpleTest gives the verdict of a schema that has one keyword, as most conditions
// do. It takes a fraction of the validator's time, since it need not say what is wrong.
type simpleTest struct {
	about  jsontree.Kind // the type that the keyword speaks of; zero for all
	passes func(*jsontree.Node) bool
}

// simpleTestOf returns the test of a schema that has compiled, or nil if it has none.
func simpleTestOf(schema *jsontree.Node) *simpleTest {
	if len(schema.Members) != 1 {
		return nil
	}
	keyword := schema.Members[0]
	switch keyword.Name {
	case "minimum":
		return boundTest(keyword.Value, func(order int) bool { return order >= 0 })
	case "exclusiveMinimum":
		return boundTest(keyword.Value, func(order int) bool { return order > 0 })
	case "maximum":
		return boundTest(keyword.Value, func(order int) bool { return order <= 0 })
	case "exclusiveMaximum":
		return boundTest(keyword.Value, func(order int) bool { return order < 0 })
	case "const", "enum":
		return listTest(listedValues(schema))
	case "pattern":
		return patternTest(keyword.Value.Text)
	default:
		return nil
	}
}

// boundTest returns the test of a bound. isWithin is given how a number compares with it.
func boundTest(bound *jsontree.Node, isWithin func(order int) bool) *simpleTest {
	limit := jsontree.ParseDecimal(bound.Text)
	passes := func(value *jsontree.Node) bool { return isWithin(jsontree.ParseDecimal(value.Text).Compare(limit)) }
	return &simpleTest{about: jsontree.Number, passes: passes}
}

// listTest returns the test of a list of strings and booleans, or nil for any other,
// whose values may be spelt in several ways.
func listTest(listed []*jsontree.Node) *simpleTest {
	for _, value := range listed {
		if !value.Is(jsontree.String) && !value.Is(jsontree.Bool) {
			return nil
		}
	}
	passes := func(value *jsontree.Node) bool {
		return slices.ContainsFunc(listed, func(other *jsontree.Node) bool { return other.Kind == value.Kind && other.Text == value.Text })
	}
	return &simpleTest{passes: passes}
}

// patternTest returns the test of a pattern, or nil if a match would need a budget.
func patternTest(source string) *simpleTest {
	compiled, err := pattern.Compile(source)
	if err != nil || compiled.CanBeSlow() {
		return nil
	}
	passes := func(value *jsontree.Node) bool { return compiled.MatchString(value.Text) }
	return &simpleTest{about: jsontree.String, passes: passes}
}

// verdict reports whether a value passes. It returns inDoubt for one that the keyword does not speak of.
func (t *simpleTest) verdict(value *jsontree.Node, inDoubt bool) bool {
	spokenOf := t.about == 0 || t.about == value.Kind || t.about == jsontree.Number && isNumberInString(value)
	if !spokenOf {
		return inDoubt
	}
	return t.passes(value)
}
