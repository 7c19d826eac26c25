package toolreg

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/message"
)

// Some SDKs hold arguments as float64, which turns a long id into its neighbour.
// A binding marks such a call when it reads the reply, and resolve refuses it.

// largeNumber matches a part of each number that is large enough to have been rounded.
var largeNumber = regexp.MustCompile(`\d{16}|\d[eE]\+?\d`)

// maxMeasuredDigits is how many significant digits a large measurement may have. Rounding
// gives some ids several zeros at their ends, but hardly ever this few digits.
const maxMeasuredDigits = 10

// roundedInteger returns an integer among a call's arguments that the reply's Go value
// may have rounded, or "". A large number that need not be an integer is let by.
func (o *offer) roundedInteger(r *reading, call Call) string {
	if !largeNumber.MatchString(call.Args) {
		return ""
	}
	if r.largeFloats == nil {
		r.largeFloats = r.reply.LargeFloats()
	}
	call = o.plain(call)
	tool := o.tools.Named(call.Name)
	doc, err := jsontree.Parse(call.Args)
	if err != nil || tool == nil {
		return "" // It is refused anyway.
	}

	var first string
	for _, n := range appendNumbers(nil, doc) {
		value, _ := strconv.ParseFloat(n.Text, 64) // One that is out of range was no float.
		if math.Abs(value) < message.MinRounded || !r.largeFloats[value] {
			continue
		}
		if looksLikeAnID(n.Text) {
			return n.Text
		}
		if first == "" {
			first = n.Text
		}
		n.Text = jsontree.ParseDecimal(n.Text).String() + ".5"
	}
	if first == "" {
		return ""
	}

	// The numbers need not be integers if the tool takes them with a fraction too.
	rules := o.routeTo(tool).args
	if _, _, refusal := rules.Check(tool.Handle.input, call.Args); refusal != nil {
		return ""
	}
	fractions := doc.String()
	checked, _, refusal := rules.Check(tool.Handle.input, fractions)
	becameText := strings.Count(checked, `.5"`) > strings.Count(fractions, `.5"`)
	if refusal == nil && !becameText {
		return ""
	}
	return first
}

// looksLikeAnID reports whether a large number is more precise than a measurement, since many
// schemas call an id a "number". A float has an exponent from 22 digits, which is past any id.
func looksLikeAnID(literal string) bool {
	return !strings.ContainsAny(literal, "eE") && len(strings.Trim(literal, "-0")) > maxMeasuredDigits
}

func appendNumbers(numbers []*jsontree.Node, n *jsontree.Node) []*jsontree.Node {
	if n.Is(jsontree.Number) {
		return append(numbers, n)
	}
	for _, item := range n.Items {
		numbers = appendNumbers(numbers, item)
	}
	for _, m := range n.Members {
		numbers = appendNumbers(numbers, m.Value)
	}
	return numbers
}

// refuseRounded refuses a call that still has an integer which may have been rounded.
func refuseRounded(t *target) {
	rounded := t.call.echo.get().Rounded
	if rounded == "" || t.refusal != nil || !strings.Contains(t.call.Args, rounded) {
		return
	}
	t.refusal = &Error{Kind: ErrInvalidArgs, Message: "this call was not run: the integer that arrived as " + rounded +
		" may have been rounded on its way, since the host's SDK holds numbers as floats; send it again as a string of digits"}
}
