package toolschema

import (
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/media"
	"github.com/toolreg/toolreg/openapi/internal/spec"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// fill reads the shape's fields from its parts, unless it has done so, and returns the shape.
func (s *shape) fill() *shape {
	if s.untagged != nil {
		s.fillTagged()
	}
	if s.reader == nil {
		return s
	}
	m := merger{shape: s, reader: s.reader, properties: map[string][]tree.Node{}, required: map[string]bool{}, single: map[string][]tree.Node{}}
	s.reader = nil
	s.err = m.reader.Err()
	if s.err != nil {
		return s
	}
	for _, part := range s.parts {
		s.types = intersectTypes(s.types, readTypes(part.Get("type")))
	}
	for _, part := range s.parts {
		m.addPart(part)
	}
	m.finishProperties()
	m.finish()
	s.weigh()
	m.reader.reads += (s.weight + len(s.hint)) / bytesPerRead
	return s
}

// A merger joins the parts of an allOf into one schema. Models and providers do
// better with that, and only so can one part make a property of another readOnly.
type merger struct {
	shape  *shape
	reader *Reader

	names      []string // of the properties, in order
	properties map[string][]tree.Node
	required   map[string]bool
	single     map[string][]tree.Node // for "items" and "additionalProperties"

	// repeats hold the keywords that an earlier part has too. They become the shape's allOf.
	repeats []*shape
}

func (m *merger) addPart(part tree.Node) {
	if part.Kind() == tree.Bool { // It is false, which no value meets.
		m.addKeyword(keyword{"not", "{}"})
	}
	if isFile(part) {
		m.shape.file = true
	}
	for key, value := range part.Members() {
		switch {
		case key == "const":
			m.addEnum([]tree.Node{value})
		case !value.Exists():
		case key == "enum":
			m.addEnum(slices.Collect(value.Items()))
		case key == "properties":
			m.addProperties(value)
		case key == "required":
			for name := range value.Items() {
				m.require(name.Text())
			}
		case key == "additionalProperties", key == "unevaluatedProperties":
			m.addOtherProperties(key, value)
		case key == "items" && value.Kind() == tree.Array:
			m.addSchemas("prefixItems", value, part)
		case key == "items":
			m.single[key] = append(m.single[key], value)
		case holdings[key] != 0:
			m.addSchemas(key, value, part)
		default:
			m.addKeyword(m.readKeyword(key, value, part))
		}
	}
}

// isFile reports whether a schema is that of raw bytes, as each version says it.
func isFile(part tree.Node) bool {
	typeName := part.Get("type").Text()
	if typeName == "file" || part.Get("format").Text() == "binary" && (typeName == "string" || typeName == "") {
		return true
	}
	mediaType := part.Get("contentMediaType")
	class := media.Classify(mediaType.Text())
	return mediaType.Exists() && !part.Get("contentEncoding").Exists() && (class == media.Binary || class == media.Unknown || class == media.Any)
}

// readKeyword reads a keyword that holds no schema. The JSON is empty for one that is dropped.
func (m *merger) readKeyword(key string, value, part tree.Node) keyword {
	const longestWord = 100
	switch {
	case slices.Contains(bounds, key):
		return readBound(key, value, part)
	case slices.Contains(counts, key):
		return keyword{key, readCount(value)}
	case key == "multipleOf":
		number := readNumber(value)
		if !strings.HasPrefix(number, "-") && strings.ContainsAny(number, "123456789") {
			return keyword{key, number}
		}
	case key == "uniqueItems" && value.IsTrue():
		return keyword{key, "true"}
	case (key == "format" || key == "contentEncoding") && value.Kind() == tree.String && m.shape.keyword(key) == "":
		return keyword{key, tree.Quote(value.Excerpt(longestWord))}
	case key == "pattern" && value.IsScalar():
		if m.reader.takesPattern(value.Text()) {
			return keyword{key, tree.Quote(value.Text())}
		}
		m.shape.loosened = true
		m.addHint("It should match the pattern " + value.Text())
	case key == "dependentRequired" && value.Kind() == tree.Object:
		return keyword{key, value.JSON()}
	}
	return keyword{}
}

func (m *merger) addKeyword(k keyword) {
	earlier := m.shape.keyword(k.name)
	switch {
	case k.json == "" || k.json == earlier:
	case earlier == "":
		m.shape.keywords = append(m.shape.keywords, k)
	default:
		m.repeats = append(m.repeats, &shape{keywords: []keyword{k}})
	}
}

// addHint tells the model of a demand that the schema cannot hold. Without it, the model could only guess.
func (m *merger) addHint(hint string) {
	const longest = 1 << 10
	m.shape.hint = tree.Shorten(strings.TrimSpace(m.shape.hint+" "+hint), longest)
}

// addEnum keeps the values that every part allows. If there are none, the later part overrides.
func (m *merger) addEnum(values []tree.Node) {
	earlier := map[string]bool{}
	for _, json := range m.shape.enum {
		earlier[json] = true
	}
	var own, both, labels []string
	for _, value := range values {
		json := asType(value, m.shape.types)
		if !canBeShown(json) || !canBeShown(value.Text()) {
			m.shape.loosened = true
			return
		}
		if !canBeOfType(json, m.shape.types) {
			labels = append(labels, json)
			continue
		}
		own = append(own, json)
		if earlier[json] {
			both = append(both, json)
		}
	}
	// A nullable enum lists null beside its labels, and that is not its only value.
	isLabelled := labels != nil && (own == nil || slices.Equal(own, []string{"null"}))
	switch {
	case isLabelled:
		m.addHint("Its values are labelled " + strings.Join(labels, ", ") + ".")
	case both != nil:
		m.shape.enum = both
	case own != nil:
		m.shape.enum = own
	}
}

func (m *merger) addProperties(properties tree.Node) {
	if properties.Kind() != tree.Object {
		return
	}
	for name, node := range properties.Members() {
		if m.properties[name] == nil {
			m.names = append(m.names, name)
		}
		m.properties[name] = append(m.properties[name], node)
		if node.Get("required").IsTrue() { // Draft 3 has the flag on the property.
			m.require(name)
		}
	}
}

func (m *merger) require(name string) {
	if name != "" && !m.required[name] {
		m.required[name] = true
		m.shape.required = append(m.shape.required, name)
	}
}

func (m *merger) addOtherProperties(key string, value tree.Node) {
	switch {
	case value.IsFalse() && key == "unevaluatedProperties":
		m.addKeyword(keyword{key, "false"})
	case value.IsFalse():
		m.shape.closed = true
	case key == "additionalProperties":
		m.shape.open = true
		m.single[key] = append(m.single[key], value)
	default:
		m.shape.open = true
	}
}

func (m *merger) addSchemas(key string, value, part tree.Node) {
	g := group{keyword: key, holds: holdings[key]}
	switch {
	case g.isUnion():
		g = m.readUnion(key, value, part)
	case g.holds == one:
		g.schemas = []Schema{m.reader.Read(value)}
	case g.holds == list:
		for item := range value.Items() {
			g.schemas = append(g.schemas, m.reader.Read(item))
		}
	default:
		seen := map[string]bool{}
		for name, node := range value.Members() {
			if key == "patternProperties" && !m.reader.takesPattern(name) {
				// The pattern that matches every key lets through those that this one would.
				name = ""
				node = tree.Node{}
			}
			if !seen[name] {
				seen[name] = true
				g.names = append(g.names, name)
				g.schemas = append(g.schemas, m.reader.Read(node))
			}
		}
	}
	if g.schemas == nil {
		return
	}
	if isCondition(key) && len(m.shape.parts) > 1 {
		m.addCondition(g, part)
		return
	}
	m.shape.groups = append(m.shape.groups, g)
}

func isCondition(key string) bool { return key == "if" || key == "then" || key == "else" }

// addCondition keeps the if, then and else of one part together, and apart from those of others.
func (m *merger) addCondition(g group, part tree.Node) {
	for _, repeat := range m.repeats {
		if slices.Contains(repeat.parts, part) {
			repeat.groups = append(repeat.groups, g)
			return
		}
	}
	m.repeats = append(m.repeats, &shape{parts: []tree.Node{part}, groups: []group{g}})
}

// finishProperties reads the properties, and leaves out those that only the server may set.
func (m *merger) finishProperties() {
	s := m.shape
	if m.names != nil {
		s.properties = []Property{}
	}
	left := map[string]bool{}
	for _, name := range s.readOnly {
		left[name] = true
	}
	for _, name := range m.names {
		p := Property{Name: name, Schema: m.reader.Read(m.properties[name]...), Required: m.required[name]}
		switch {
		case left[name]:
		case m.reader.isReadOnly(p.Schema):
			left[name] = true
			s.readOnly = append(s.readOnly, name)
		case p.Required || canBeShown(name):
			s.properties = append(s.properties, p)
		}
	}
	s.required = slices.DeleteFunc(s.required, func(name string) bool { return left[name] })
}

// dropMisspeltRequired keeps a closed object that has jsonSchema from requiring json_schema.
// The model would have to send a property that the server does not know.
func (m *merger) dropMisspeltRequired() {
	declared := map[string]bool{}
	for _, name := range m.names {
		declared[spec.FoldName(name)] = true
	}
	m.shape.required = slices.DeleteFunc(m.shape.required, func(name string) bool {
		return m.properties[name] == nil && declared[spec.FoldName(name)]
	})
}

// declareRequired gives a closed object a property for each name that it only requires. No value could meet it otherwise.
func (m *merger) declareRequired() {
	for _, name := range m.shape.required {
		if m.properties[name] == nil {
			m.shape.properties = append(m.shape.properties, Property{Name: name, Schema: m.reader.Read(), Required: true})
		}
	}
}

func (m *merger) finish() {
	s := m.shape
	s.open = s.open && !s.closed || s.hasGroup("patternProperties")
	if s.closed {
		delete(m.single, "additionalProperties")
		m.dropMisspeltRequired()
		m.declareRequired()
	}
	for _, key := range []string{"items", "additionalProperties"} {
		if nodes := m.single[key]; nodes != nil {
			s.groups = append(s.groups, group{keyword: key, holds: one, schemas: []Schema{m.reader.Read(nodes...)}})
		}
	}
	if m.repeats != nil {
		all := group{keyword: "allOf", holds: list}
		for _, repeat := range m.repeats {
			repeat.weigh()
			all.schemas = append(all.schemas, Schema{shape: repeat})
		}
		s.groups = append(s.groups, all)
	}

	if s.file { // Its other keywords speak of the bytes, and not of their base64.
		s.types = []string{"string"}
		s.keywords = nil
		s.groups = nil
		s.enum = nil
		s.hint = ""
	}
	if s.nullable && s.types != nil && !slices.Contains(s.types, "null") {
		s.types = append(slices.Clip(s.types), "null")
	}
	if s.nullable && s.enum != nil && !slices.Contains(s.enum, "null") {
		s.enum = append(s.enum, "null")
	}
	if s.enum != nil {
		s.keywords = append(s.keywords, keyword{"enum", "[" + strings.Join(s.enum, ",") + "]"})
	}
}

// punctuation is about what a subschema takes to write, apart from its name and its keywords.
const punctuation = 24

// weigh sets the weight of a shape whose other fields are filled in.
func (s *shape) weigh() {
	s.weight = punctuation
	for _, k := range s.keywords {
		s.weight += len(k.name) + len(k.json)
	}
	for _, p := range s.properties {
		s.weight += punctuation + len(p.Name)
	}
	for _, name := range s.required {
		s.weight += len(name) + len(`"",`)
	}
	for _, g := range s.groups {
		s.weight += punctuation * len(g.schemas)
		for _, name := range g.names {
			s.weight += len(name)
		}
	}
}
