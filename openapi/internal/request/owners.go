package request

import (
	"fmt"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/spec"
	"github.com/toolreg/toolreg/openapi/internal/style"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// owners knows whom each name in a request belongs to. The keys of an exploded object
// become names, so {"filter": {"tenant": "b"}} could otherwise overrule a tenant that the host injects.
type owners struct {
	byName map[string]string // from a folded name to the parameter or field that has it
}

// host owns the names that no argument may have. No parameter has an empty name.
const host = ""

func (p *Plan) owners(in spec.Location) *owners {
	o := &owners{byName: map[string]string{}}
	o.add(host, p.Credentials...)
	o.add(host, "_method") // Rails and Laravel read it as the request's method.
	sharesNames := func(other Parameter) bool {
		return other.In == in || in == spec.InQuery && other.In == spec.InPath
	}
	for _, parameter := range p.Parameters {
		if sharesNames(parameter) && parameter.Style.Explode && !parameter.Style.Deep {
			o.add(parameter.Name, parameter.Keys...)
		}
	}
	for _, parameter := range p.Parameters {
		if sharesNames(parameter) {
			o.add(parameter.Name, parameter.Name)
		}
	}
	if in == spec.InQuery && p.Body != nil {
		for name := range p.Body.Fields {
			if _, taken := o.byName[fold(name)]; !taken {
				o.add(host, name)
			}
		}
	}
	o.add(host, p.Reserved...)
	return o
}

func (o *owners) add(owner string, names ...string) {
	for _, name := range names {
		o.byName[fold(name)] = owner
	}
}

// claim gives owner the names of its pairs, unless a server could read one as another's.
func (o *owners) claim(owner string, pairs []style.Pair) error {
	for _, p := range pairs {
		if !p.Keyed {
			continue
		}
		if err := o.checkKey(owner, p.Name); err != nil {
			return err
		}
	}
	for _, p := range pairs {
		o.add(owner, p.Name)
	}
	return nil
}

// checkKey refuses a name that the model has chosen, if a server could read it as another's than owner's.
func (o *owners) checkKey(owner, key string) error {
	if o.isAnothers(fold(key), owner) {
		return fmt.Errorf("its key %q names another parameter of the request; leave it out here", tree.Shorten(key, 100))
	}
	return nil
}

// isAnothers reports whether a name, or the name[key] that it begins with, has another owner.
func (o *owners) isAnothers(name, owner string) bool {
	const deepest = 8
	end := 0
	for range deepest {
		next := strings.IndexByte(name[min(end+1, len(name)):], '[')
		if next < 0 {
			break
		}
		end += 1 + next
		if other, taken := o.byName[name[:end]]; taken && other != owner {
			return true
		}
	}
	if !strings.Contains(name, "]") { // PHP reads a bracket that is not closed as an underscore.
		if other, taken := o.byName[strings.ReplaceAll(name, "[", "_")]; taken && other != owner {
			return true
		}
	}
	other, taken := o.byName[name]
	return taken && other != owner
}

// folding joins the names that servers do not tell apart: PHP reads a dot or a space as an underscore.
var folding = strings.NewReplacer(".", "_", " ", "_", "[]", "")

func fold(name string) string {
	name, _, _ = strings.Cut(name, "\x00")
	name = strings.Trim(name, " ")
	if inner, ok := strings.CutPrefix(name, "["); ok { // Rack and qs read [a] as a.
		name = strings.Replace(inner, "]", "", 1)
	}
	return folding.Replace(strings.ToLower(strings.ToUpper(name)))
}
