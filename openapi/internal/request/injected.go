package request

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/toolreg/toolreg/openapi/internal/spec"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// CheckInjected refuses a body that contradicts a parameter which the host has injected, as
// {"tenant": "b"} does under /tenants/a. Inject reaches only the top-level argument.
//
// args are the arguments that the handler was given, and chosen are those of the model's call.
// The host has injected what only the first have. The error is [toolreg.ErrInvalidArgs].
func (p *Plan) CheckInjected(args, chosen []byte) error {
	if p.Body == nil || p.Body.Flat || len(p.Parameters) == 0 {
		return nil
	}
	given := rootOf(args)
	called := rootOf(chosen)
	body := given.Get(BodyArgument)
	// A body that the model has not given is the host's, by Inject or from a tool that calls this one.
	if !called.Get(BodyArgument).Exists() {
		return nil
	}
	if p.Body.isFormText(body) {
		body = fieldsIn(body.Text())
	}
	for _, parameter := range p.Parameters {
		value := given.Get(parameter.Argument)
		isInjected := value.Exists() && called.Get(parameter.Argument).Kind() == tree.Absent
		if !isInjected {
			continue
		}
		if slices.Contains(commonNames, spec.FoldName(parameter.Name)) && !p.identifies(parameter, body) {
			continue
		}
		if key, found := contradiction(body, parameter.Name, value); found {
			return refusal(BodyArgument, fmt.Errorf("its %q is not yours to set; leave it out, or give the value that a response has shown", key))
		}
	}
	return nil
}

// commonNames mean nothing without the object that holds them. A registry does not look for them in nested objects either.
var commonNames = []string{"id", "key", "name", "type", "token"}

// identifies reports whether a parameter is the id of the object that a body replaces
// or changes, as in PUT /users/{id}. An id in that body can mean no other object.
func (p *Plan) identifies(parameter Parameter, body tree.Node) bool {
	isUpdate := p.Method == http.MethodPut || p.Method == http.MethodPatch
	isID := parameter.In == spec.InPath && spec.FoldName(parameter.Name) == "id"
	return isUpdate && isID && body.Kind() == tree.Object && p.Path.endsIn(parameter.Name)
}

// rootOf returns the value of a JSON text, or an absent node if it is none.
func rootOf(json []byte) tree.Node {
	doc, err := tree.ParseJSON(json)
	if err != nil {
		return tree.Node{}
	}
	return doc.Root()
}

// contradiction returns the key under which a body, or an item of it, gives a name another value.
func contradiction(body tree.Node, name string, value tree.Node) (key string, found bool) {
	for _, object := range append(slices.Collect(body.Items()), body) {
		for key, member := range object.Members() {
			if spec.FoldName(key) == spec.FoldName(name) && !isSame(member, value) {
				return key, true
			}
		}
	}
	return "", false
}

// isSame reports whether two values are equal. A path may have "42" where a body has 42.
func isSame(a, b tree.Node) bool {
	if a.IsScalar() && b.IsScalar() {
		return a.Text() == b.Text()
	}
	return a.JSON() == b.JSON()
}
