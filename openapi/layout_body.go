package openapi

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/media"
	"github.com/toolreg/toolreg/openapi/internal/request"
	"github.com/toolreg/toolreg/openapi/internal/spec"
	"github.com/toolreg/toolreg/openapi/internal/toolschema"
)

// addBody plans an operation's body, and returns the arguments that make it up.
func (c *converter) addBody(l *layout, given *spec.Body) ([]toolschema.Property, error) {
	content := c.chooseContent(given.Contents)
	if media.Classify(content.MediaType) == media.XML {
		return nil, errors.New("it takes only XML")
	}
	declared := c.schemaOf(content)
	declared.Description = cmp.Or(given.Description, declared.Description)
	body, s := planContent(content.MediaType, declared)
	l.plan.Body = body
	isForm := body.Format == media.Form || body.Format == media.Multipart
	if isForm {
		var err error
		body.Fields, err = c.planFields(content, s)
		if err != nil {
			return nil, err
		}
		body.NeedsField = given.Required && len(body.Fields) > 0
	}
	if body.Format == media.Binary {
		body.FileTypes = c.fileTypes(given.Contents)
	}

	properties, isFlat := s.Fields()
	if !isFlat || l.clashes(properties) {
		s.Description = cmp.Or(s.Description, given.Description)
		return []toolschema.Property{{Name: request.BodyArgument, Schema: s, Required: given.Required}}, nil
	}

	// Many documents forget to mark a body as required, so one with a required property is, unless it says otherwise.
	hasRequired := slices.ContainsFunc(properties, func(p toolschema.Property) bool { return p.Required })
	body.Flat = true
	body.Always = given.Required || hasRequired && !given.Optional
	for i := range properties {
		p := &properties[i]
		body.Properties = append(body.Properties, p.Name)
		if isForm {
			// A form without a field is no body at all.
			p.Required = p.Required || given.Required && len(properties) == 1
			p.Schema = fieldSchema(*p, body.Fields[p.Name])
		}
		if p.Required && !body.Always {
			// The schema cannot say this, as Inject refuses a property that dependentRequired names.
			body.NeededIfSent = append(body.NeededIfSent, p.Name)
			p.Required = false
			p.Schema.Description = "Required if the request has a body. " + p.Schema.Description
			l.defaults = toolschema.InDescriptions
		}
	}
	return properties, nil
}

// clashes reports whether a property has the name of a parameter.
func (l *layout) clashes(properties []toolschema.Property) bool {
	names := map[string]bool{}
	for _, p := range l.plan.Parameters {
		names[p.Name] = true
	}
	return slices.ContainsFunc(properties, func(p toolschema.Property) bool { return names[p.Name] })
}

// chooseContent returns the form of a body that suits a model best. That is JSON, unless there is a file to send.
func (c *converter) chooseContent(contents []spec.Content) spec.Content {
	rank := func(content spec.Content) int {
		class := media.Classify(content.MediaType)
		isFile := func(p toolschema.Property) bool { return p.Schema.HoldsFiles() }
		switch {
		case class == media.Multipart && slices.ContainsFunc(c.schemaOf(content).AllProperties(), isFile):
			return -2
		case media.Essence(content.MediaType) == "application/json":
			return -1
		default:
			return int(class)
		}
	}
	return slices.MinFunc(contents, func(a, b spec.Content) int { return cmp.Compare(rank(a), rank(b)) })
}

// fileTypes returns the media types in which a body is a file.
func (c *converter) fileTypes(contents []spec.Content) []string {
	var types []string
	for _, content := range contents {
		if body, _ := planContent(content.MediaType, c.schemaOf(content)); body.Format == media.Binary {
			types = append(types, content.MediaType)
		}
	}
	return types
}

func (c *converter) schemaOf(content spec.Content) toolschema.Schema {
	if content.Fields == nil {
		return c.schemas.Read(content.Schema)
	}
	var properties []toolschema.Property
	for _, field := range content.Fields {
		s := c.schemas.Read(field.Schema)
		s.Description = cmp.Or(field.Description, s.Description)
		properties = append(properties, toolschema.Property{Name: field.Name, Schema: s, Required: field.Required})
	}
	return toolschema.Object(properties)
}

// planContent decides how a body is written, and returns the schema of what the model gives for it.
func planContent(mediaType string, s toolschema.Schema) (*request.Body, toolschema.Schema) {
	class := media.Classify(mediaType)
	body := &request.Body{Format: class, MediaType: mediaType}
	isRange := strings.Contains(media.Essence(mediaType), "*")
	isStructured := s.Is("object") || s.Is("array")
	asFile := toolschema.File()
	asFile.Description = s.Description

	switch {
	case class == media.Multipart && (s.IsFile() || s.Is("string") || s.Is("array") && s.HoldsFiles()):
		// Files or a string have no fields, so they become the one field that such servers ask for.
		return body, toolschema.Object([]toolschema.Property{{Name: "file", Schema: s, Required: true}})
	case class == media.Multipart && s.Is("array"):
		// Only the description names the field of any other list. A server would read one under a guessed name as empty.
		asFields := toolschema.OpenObject()
		asFields.Description = strings.TrimSpace(s.Description + " Give each field of the form under its name.")
		return body, asFields
	case s.IsFile():
		body.Format = media.Binary
		if class == media.Any {
			body.MediaType = "application/octet-stream"
		}
	case class == media.JSON, class == media.Any:
		body.Format = media.JSON
		if isRange {
			body.MediaType = "application/json"
		}
	case class == media.Form && s.Is("string"):
		body.Format = media.Text
		s.Description = askForText(s.Description, mediaType)
	case class == media.Form && s.Is("array"): // A form cannot be a list, so the model writes its text.
		body.Format = media.Text
		return body, encodedByModel(s, mediaType)
	case class == media.Form, class == media.Multipart:
	case class == media.Binary:
		body.InBase64 = staysInBase64(s)
		return body, asFile
	case isStructured && (class == media.Unknown || takesJSON(mediaType)):
		body.Format = media.JSON
	case class == media.Unknown && s.IsUntyped():
		body.Format = media.Binary
		return body, asFile
	case isStructured || s.IsUntyped():
		body.Format = media.Text
		return body, encodedByModel(s, mediaType)
	default:
		body.Format = media.Text
	}
	return body, s
}

// staysInBase64 reports whether the server wants a file's content encoded. The format "byte"
// alone does not tell, as generators write it for any array of bytes, which is sent raw.
func staysInBase64(s toolschema.Schema) bool {
	if s.Keyword("format") == `"base64"` || s.Keyword("contentEncoding") == `"base64"` {
		return true
	}
	asksForIt := strings.Contains(strings.ToLower(s.Description), "base64") && !notBase64.MatchString(s.Description)
	return s.Keyword("format") == `"byte"` && asksForIt
}

// notBase64 matches a description that names base64 to rule it out, as "do not use base64" does.
var notBase64 = regexp.MustCompile(`(?i)\b(not|non|without|rather than|instead of)[ -]((be|use|encoded?|in|as) )*base64`)

// encodedByModel returns the schema of a text that stands for s, in a media type that the model must write itself.
func encodedByModel(s toolschema.Schema, mediaType string) toolschema.Schema {
	asText := toolschema.String()
	asText.Description = askForText(s.Description, mediaType)
	return asText
}

// askForText adds to a description that the model must write the body in its media type itself.
func askForText(description, mediaType string) string {
	return strings.TrimSpace(description + " Give it as " + media.Essence(mediaType) + ".")
}

// takesJSON reports whether JSON is a way to write an object in a text type. All JSON is YAML.
func takesJSON(mediaType string) bool {
	essence := media.Essence(mediaType)
	return essence == "text/plain" || strings.HasSuffix(essence, "yaml")
}

// planFields says how each field of a form is written.
func (c *converter) planFields(content spec.Content, s toolschema.Schema) (map[string]request.Field, error) {
	encodings, err := content.Encodings()
	if err != nil {
		return nil, err
	}
	fields := map[string]request.Field{}
	_, isFlat := s.Fields()
	for _, p := range s.AllProperties() {
		encoding := encodings[p.Name]
		// OpenAPI 3.1 has no type for raw bytes. A part without a type is a file, unless its media type says otherwise.
		mediaType := encoding.MediaType
		if c.doc.Version == spec.OpenAPI31 && media.Classify(content.MediaType) == media.Multipart {
			mediaType = cmp.Or(mediaType, "application/octet-stream")
		}
		isRaw := isFlat && p.Schema.IsUntyped() && media.Classify(mediaType) == media.Binary
		fields[p.Name] = request.Field{
			Encoding: encoding,
			File:     fields[p.Name].File || p.Schema.HoldsFiles() || isRaw,
			Labeled:  !p.Schema.NamesType(),
		}
	}
	return fields, nil
}

// fieldSchema returns the schema of a form's field that is an argument itself.
func fieldSchema(p toolschema.Property, field request.Field) toolschema.Schema {
	// Of a field that takes a file or a text, only the file is offered, as the two could not be told apart.
	if field.File && (p.Schema.IsUntyped() || p.Schema.TakesText()) {
		asFile := toolschema.File()
		asFile.Description = p.Schema.Description
		return asFile
	}
	return p.Schema.Sendable(p.Required)
}
