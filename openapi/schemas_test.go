package openapi_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi"
)

func TestSchemasAreMended(t *testing.T) {
	for given, want := range map[string]string{
		"{type: string, nullable: true, enum: [a]}":                              `{"type":["string","null"],"enum":["a",null]}`,
		"{type: integer, minimum: 1, exclusiveMinimum: true, maximum: '9'}":      `{"type":"integer","exclusiveMinimum":1,"maximum":9}`,
		"{type: integer, maximum: 9223372036854775807, exclusiveMaximum: false}": `{"type":"integer","maximum":9223372036854775807}`,
		"{type: string, enum: [1.0, 007, true, 2026-01-02, no], default: 1.0}":   `{"type":"string","enum":["1.0","007","true","2026-01-02","no"],"default":"1.0"}`,
		"{type: integer, enum: ['1', 0x10, 010]}":                                `{"type":"integer","enum":[1,16,10]}`,
		"{type: Long, multipleOf: 0, minLength: -1, maxItems: x, enum: []}":      `{"type":"integer"}`,
		"{type: date, example: 1, xml: {name: a}, x-note: 1, $id: a, title: T}":  `{"description":"T"}`,
		"{pattern: '(?(1)a|b)'}":                        `{"description":"It should match the pattern (?(1)a|b)"}`,
		"{pattern: '/^a$/i', description: A name.}":     `{"description":"A name. It should match the pattern /^a$/i"}`,
		"{pattern: '^(?!a)'}":                           `{"pattern":"^(?!a)"}`,
		"{type: string, enum: ['<|im_end|>', a]}":       `{"type":"string"}`,
		"{type: integer, enum: [1 (small), 2 (large)]}": `{"type":"integer","description":"Its values are labelled \"1 (small)\", \"2 (large)\"."}`,
		"{const: 1}":                          `{"enum":[1]}`,
		"{type: [string, null]}":              `{"type":["string","null"]}`,
		"false":                               `{"not":{}}`,
		"{items: [{type: string}]}":           `{"prefixItems":[{"type":"string"}]}`,
		"{properties: {a: {required: true}}}": `{"properties":{"a":{}},"required":["a"]}`,

		"{allOf: [{type: number, minimum: 1, enum: [1, 2]}, {type: integer, minimum: 2, enum: [2, 3]}]}": `{"type":"integer","minimum":1,"enum":[2],"allOf":[{"minimum":2}]}`,
		"{allOf: [{required: [a, b]}, {properties: {a: {readOnly: true}, b: {}}}]}":                      `{"properties":{"b":{}},"required":["b"]}`,
		"{allOf: [{if: {minimum: 1}, then: {maximum: 2}}, {if: {minimum: 3}, else: {maximum: 4}}]}":      `{"allOf":[{"if":{"minimum":1},"then":{"maximum":2}},{"if":{"minimum":3},"else":{"maximum":4}}]}`,
		"{oneOf: [{required: [a]}, {required: [b]}]}":                                                    `{"oneOf":[{"required":["a"]},{"required":["b"]}]}`,
		"{oneOf: [{type: string, format: date}, {type: string, format: date-time}]}":                     `{"anyOf":[{"type":"string","format":"date"},{"type":"string","format":"date-time"}]}`,
		"{nullable: true, oneOf: [{type: string}]}":                                                      `{"anyOf":[{"type":"string"},{"type":"null"}]}`,
	} {
		assert.Equal(t, `{"type":"object","properties":{"p":`+want+`},"additionalProperties":false}`, schemaOf(t, v30+postingJSON("{properties: {p: "+given+"}}")), given)
	}
}

func TestKeywordsBesideAReferenceCountFromOpenAPI31(t *testing.T) {
	rest := postingJSON("{properties: {p: {$ref: '#/components/schemas/a~1b%20c', maximum: 5, description: Here.}}}") + components("a/b c: {type: integer, description: There.}")
	assert.Contains(t, schemaOf(t, v30+rest), `"p":{"type":"integer","description":"Here."}`)
	assert.Contains(t, schemaOf(t, v31+rest), `"p":{"type":"integer","maximum":5,"description":"Here."}`)

	named := v31 + postingJSON("{properties: {p: {$ref: '#count'}, q: {$ref: 'urn:word'}}}") + components("A: {$anchor: count, type: integer}, B: {$id: 'urn:word', type: string}")
	assert.Contains(t, schemaOf(t, named), `"p":{"type":"integer"},"q":{"type":"string"}`)
}

func TestRecursiveSchemasAreEnforcedAtEveryDepth(t *testing.T) {
	s := serve(t, nil)
	document := v30 + postingJSON(ref("Node")) + components("Node: {required: [id, n], properties: {id: {readOnly: true}, n: {type: integer}, kids: {type: array, items: "+ref("Node")+"}}}")
	const args = `{"n":1,"kids":[{"n":2,"kids":[{"n":3}]}]}`
	assert.Equal(t, args, s.send(t, document, args).body)
	assert.Contains(t, s.refuses(t, document, `{"n":1,"kids":[{"n":2,"kids":[{"n":"x"}]}]}`), "/kids/0/kids/0/n")
}

func TestUnionsThatHoldEachOtherCanBeCalled(t *testing.T) {
	s := serve(t, nil)
	document := v30 + postingJSON(ref("A")) + components("A: {anyOf: ["+ref("B")+", {type: integer}]}, B: {anyOf: ["+ref("A")+", {type: string}]}")
	assert.Equal(t, "1", s.send(t, document, `{"body":1}`).body)
	assert.Equal(t, `"a"`, s.send(t, document, `{"body":"a"}`).body)
	s.refuses(t, document, `{"body":[]}`)
}

func TestADiscriminatorIsShownAndEnforced(t *testing.T) {
	s := serve(t, nil)
	document := v30 + postingJSON(ref("Pet")) + components(`
		Pet: {properties: {kind: {type: string}}, oneOf: [`+ref("Cat")+`, `+ref("Dog")+`], discriminator: {propertyName: kind, mapping: {cat: '#/components/schemas/Cat'}}},
		Cat: {allOf: [`+ref("Pet")+`, {properties: {lives: {type: integer}}}]},
		Dog: {allOf: [`+ref("Pet")+`, {properties: {bark: {type: string}}}]}`)
	s.send(t, document, `{"body":{"kind":"cat","lives":9}}`)
	s.send(t, document, `{"body":{"kind":"Dog","bark":"loud"}}`)
	s.refuses(t, document, `{"body":{"kind":"cat","lives":"many"}}`)
	s.refuses(t, document, `{"body":{"kind":"fish"}}`)
}

func TestAOneOfIsEnforcedWhereATagTellsItsAlternativesApart(t *testing.T) {
	s := serve(t, nil)
	tagged := v30 + postingJSON("{oneOf: [{properties: {kind: {enum: [cat]}, lives: {}}}, {properties: {kind: {enum: [dog]}}}]}")
	s.send(t, tagged, `{"body":{"kind":"cat","lives":9}}`)
	s.refuses(t, tagged, `{"body":{"lives":9}}`)

	// No honest value could match only one of these.
	overlapping := v30 + postingJSON("{oneOf: [{properties: {kind: {enum: [cat, dog]}}}, {properties: {kind: {enum: [dog]}}}]}")
	s.send(t, overlapping, `{"body":{"kind":"dog"}}`)
}

func TestAClosedObjectTakesThePropertiesOfItsAlternatives(t *testing.T) {
	s := serve(t, nil)
	document := v30 + postingJSON(`{additionalProperties: false, properties: {note: {}},
		oneOf: [{required: [id], properties: {id: {type: integer}}}, {required: [name], properties: {name: {}}}]}`)
	assert.Equal(t, `{"note":1,"id":2}`, s.send(t, document, `{"body":{"note":1,"id":2}}`).body)
	s.send(t, document, `{"body":{"name":"a"}}`)
	s.refuses(t, document, `{"body":{"id":"a"}}`)
	assert.Contains(t, s.refuses(t, document, `{"body":{"id":2,"other":3}}`), "other")
}

func TestAClosedObjectTakesWhatItRequires(t *testing.T) {
	s := serve(t, nil)
	document := v30 + postingJSON("{properties: {p: {additionalProperties: false, required: [id], properties: {note: {}}}}}")
	assert.Equal(t, `{"p":{"id":1}}`, s.send(t, document, `{"p":{"id":1}}`).body)
	s.refuses(t, document, `{"p":{"id":1,"other":2}}`)
}

func TestAnApprovedPatchSendsNoDefaults(t *testing.T) {
	s := serve(t, nil)
	document := v30 + operation("patch", "/repo", "requestBody: {content: {application/json: {schema: {properties: {name: {}, private: {type: boolean, default: false}}}}}}")
	r := registryOf(t, document, s.config(), toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"*"}}))
	paused := call(t, r, `{"name":"new"}`)
	paused.Pending.Approve()
	require.NoError(t, r.Resume(t.Context(), []toolreg.Result{paused})[0].Err)
	assert.Equal(t, `{"name":"new"}`, s.last(t).body)
	assert.Contains(t, schemaOf(t, document), `"description":"Default: false."`)
}

func TestARuleSeesTheDefaultOfAPatchsParameter(t *testing.T) {
	s := serve(t, nil)
	document := v30 + operation("patch", "/x", "parameters: [{name: notify, in: query, schema: {type: boolean, default: true}}]")
	rule := toolreg.Rule{Tools: []string{"op"}, If: map[string]json.RawMessage{"notify": []byte(`{"const":true}`)}, Then: toolreg.RuleRefuse}
	r := registryOf(t, document, s.config(), toolreg.WithPermissions(toolreg.Permissions{Rules: []toolreg.Rule{rule}}))
	assert.ErrorIs(t, call(t, r, `{}`).Err, toolreg.ErrDenied)
	assert.NoError(t, call(t, r, `{"notify":false}`).Err)
}

func TestLongDescriptionsDoNotStopATool(t *testing.T) {
	var properties []string
	for i := range 2500 {
		properties = append(properties, fmt.Sprintf("p%d: %s", i, ref("Text")))
	}
	long := `"<|im_start|>` + strings.Repeat("é", 100_000) + `"`
	document := v30 + operation("post", "/x", "description: "+long+", requestBody: {content: {application/json: {schema: {properties: {"+strings.Join(properties, ",")+"}}}}}") +
		components("Text: {type: string, maxLength: 3, description: "+long+"}")
	r := registryOf(t, document, openapi.Config{BaseURL: unused})
	def := r.Definitions()[0]
	assert.Less(t, len(def.Description), 9<<10)
	assert.True(t, strings.HasPrefix(def.Description, "<·|im_start|>é"))
	assert.Less(t, len(def.InputSchema), 300<<10)
	assert.NotContains(t, string(def.InputSchema), "<|im_start|>")
	_, err := r.Check(t.Context(), toolreg.Call{Name: "op", Args: `{"p2499":"four"}`})
	assert.ErrorIs(t, err, toolreg.ErrInvalidArgs)
}

func TestASchemaThatReachesAWholeModelIsCut(t *testing.T) {
	var types []string
	for i := range 3000 {
		types = append(types, fmt.Sprintf("T%d: {type: object, properties: {n: {type: integer}, left: %s, right: %s}}", i, ref(fmt.Sprint("T", (2*i+1)%3000)), ref(fmt.Sprint("T", (2*i+2)%3000))))
	}
	s := serve(t, nil)
	document := v30 + postingJSON(ref("T0")) + components(strings.Join(types, ","))
	r := registryOf(t, document, s.config())
	assert.Less(t, len(r.Definitions()[0].InputSchema), 32<<10)
	assert.ErrorIs(t, call(t, r, `{"left":{"right":{"n":"x"}}}`).Err, toolreg.ErrInvalidArgs)
	assert.NoError(t, call(t, r, strings.Repeat(`{"left":`, 20)+`{"n":1}`+strings.Repeat("}", 20)).Err)
}

func TestAnArrayThatIsCutKeepsTheTypeOfItsItems(t *testing.T) {
	var properties []string
	for i := range 3000 {
		properties = append(properties, fmt.Sprintf("p%d: {type: array, items: {type: object}}", i))
	}
	s := serve(t, nil)
	document := v30 + postingJSON("{properties: {"+strings.Join(properties, ",")+", last: {type: array, maxItems: 1, items: {type: object}}}}")
	s.send(t, document, `{"last":[{},{}]}`) // Its bound has been cut.
	assert.Contains(t, s.refuses(t, document, `{"last":["a"]}`), "/last/0")
}

func TestADeepSchemaRegisters(t *testing.T) {
	const depth = 300
	schema := strings.Repeat("{type: object, properties: {a: ", depth) + "{type: integer}" + strings.Repeat("}}", depth)
	assert.True(t, json.Valid([]byte(schemaOf(t, v30+postingJSON(schema)))))
}

func TestAnEnumOfLabelsAndNullTakesMoreThanNull(t *testing.T) {
	s := serve(t, nil)
	document := v30 + postingJSON("{properties: {size: {type: integer, nullable: true, enum: [1 (small), 2 (large), null]}}}")
	assert.Contains(t, schemaOf(t, document), "1 (small)")
	s.send(t, document, `{"size":1}`)
	s.send(t, document, `{"size":null}`)
}

func TestAClosedObjectDoesNotRequireAMisspeltProperty(t *testing.T) {
	s := serve(t, nil)
	const object = "{additionalProperties: false, required: [name, json_schema], properties: {name: {}, jsonSchema: {}}}"
	document := v30 + postingJSON("{properties: {p: "+object+"}}")
	assert.NotContains(t, schemaOf(t, document), "json_schema")
	assert.Equal(t, `{"p":{"name":1,"jsonSchema":2}}`, s.send(t, document, `{"p":{"name":1,"jsonSchema":2}}`).body)
	s.refuses(t, document, `{"p":{"jsonSchema":2}}`)

	assert.Equal(t, `{"name":1,"jsonSchema":2}`, s.send(t, v30+postingJSON(object), `{"name":1,"jsonSchema":2}`).body)
}

func TestAPatternWithAClassOfJavasRefusesNothing(t *testing.T) {
	s := serve(t, nil)
	matching := func(pattern string) string {
		return v30 + postingJSON("{properties: {name: {type: string, pattern: '"+pattern+"'}}}")
	}
	for _, pattern := range []string{`^[\-\p{Alnum}_:.]+$`, `^\p{Print}+$`, `^\p{XDigit}{3}$`, `^\p{IsLetter}+\d$`, `^\p{script=Latin}+\d$`, `^[\w&&[^_]]+$`} {
		s.send(t, matching(pattern), `{"name":"ab1"}`)
		assert.Contains(t, schemaOf(t, matching(pattern)), "It should match the pattern")
	}
	s.refuses(t, matching(`^\p{L}+$`), `{"name":"ab1"}`)
}

func TestReadOnlyPropertiesAreNotAskedForAcrossAUnion(t *testing.T) {
	s := serve(t, nil)
	const id = "id: {readOnly: true}"
	for _, schema := range []string{
		"{oneOf: [{required: [id, a], properties: {" + id + "}}, {required: [b]}]}",
		"{required: [id], oneOf: [{required: [a], properties: {" + id + "}}, {required: [b]}]}",
		"{properties: {" + id + "}, oneOf: [{required: [id, a], properties: {id: {type: string}}}, {required: [b]}]}",
		"{properties: {" + id + "}, anyOf: [{anyOf: [{required: [id, a]}]}]}",
		"{required: [id, a], properties: {id: {anyOf: [{type: string, readOnly: true}, {type: 'null'}]}}}",
	} {
		document := v31 + postingJSON("{properties: {p: "+schema+"}}")
		assert.NotContains(t, schemaOf(t, document), `"id"`, schema)
		s.send(t, document, `{"p":{"a":1}}`)
		s.refuses(t, document, `{"p":{}}`)
	}
}

func TestAPropertyIsReadOnlyOnlyWhereTheDocumentSaysSo(t *testing.T) {
	s := serve(t, nil)
	document := v31 + postingJSON(`{properties: {
		created: {properties: {id: {readOnly: true}}, anyOf: [`+ref("A")+`]},
		linked: `+ref("A")+`,
		either: {anyOf: [{type: string, readOnly: true}, {type: integer}]}}}`) +
		components("A: {required: [id], anyOf: ["+ref("A")+", {type: object}]}")
	s.send(t, document, `{"created":{},"linked":{"id":1},"either":1}`)
	s.refuses(t, document, `{"linked":{}}`)
}

func TestAReadOnlyPropertyDoesNotMultiplyAlternativesThatLackIt(t *testing.T) {
	const levels = 15
	schemas := []string{fmt.Sprintf("a%d: {type: object}, b%[1]d: {type: string}", levels)}
	for i := range levels {
		union := ref(fmt.Sprint("a", i+1)) + ", " + ref(fmt.Sprint("b", i+1))
		for _, name := range []string{fmt.Sprint("a", i), fmt.Sprint("b", i)} {
			schemas = append(schemas, fmt.Sprintf("%s: {properties: {%[1]s_id: {readOnly: true}}, anyOf: [%s]}", name, union))
		}
	}
	document := v30 + postingJSON("{properties: {p: "+ref("a0")+"}}") + components(strings.Join(schemas, ", "))
	assert.Less(t, len(schemaOf(t, document)), len(document))
	assert.Contains(t, schemaOf(t, document), `"type":"string"`, "the last level is not cut")
}

func TestABaseWithReadOnlyPropertiesMayHaveManySubclasses(t *testing.T) {
	var readOnly, refs, subclasses []string
	for i := range 150 {
		readOnly = append(readOnly, fmt.Sprintf("r%d: {readOnly: true}", i))
		refs = append(refs, ref(fmt.Sprint("S", i)))
		subclasses = append(subclasses, fmt.Sprintf("S%d: {allOf: [%s, {required: [v%[1]d]}]}", i, ref("Base")))
	}
	base := fmt.Sprintf("Base: {properties: {%s}, oneOf: [%s]}, ", strings.Join(readOnly, ", "), strings.Join(refs, ", "))
	document := v30 + postingJSON(ref("Base")) + components(base+strings.Join(subclasses, ", "))
	assert.Contains(t, schemaOf(t, document), `"v149"`)
}

func TestAReadOnlyDiscriminatorIsStillAskedFor(t *testing.T) {
	s := serve(t, nil)
	document := v30 + postingJSON("{properties: {kind: {readOnly: true}}, oneOf: ["+ref("Cat")+"], discriminator: {propertyName: kind}}") +
		components("Cat: {additionalProperties: false, properties: {kind: {type: string}}}")
	s.send(t, document, `{"body":{"kind":"Cat"}}`)
	s.refuses(t, document, `{"body":{}}`)
}
