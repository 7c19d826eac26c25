package exchange

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/toolreg/toolreg"
)

const (
	// Redaction stands for a credential in what the model reads. It differs from a registry's
	// own mark, which real data may hold. So any process can tell, with no memory of what was
	// read, that a write which holds it would destroy a credential.
	Redaction = registryRedaction + "[credential]"

	registryRedaction = "[REDACTED]"
)

// A redactor takes secrets out of text. It passes the text through a registry of its
// own, since [toolreg.WithSecrets] also finds them where they are escaped. A nil redactor has no secrets.
type redactor struct {
	secrets  []string
	registry *toolreg.Registry
}

type textKey struct{}

func newRedactor(secrets []string) *redactor {
	if len(secrets) == 0 {
		return nil
	}
	echo := toolreg.Raw(toolreg.Definition{Name: "echo", Effect: toolreg.ReadOnly, Sanitization: toolreg.SanitizeNone},
		func(ctx context.Context, _ json.RawMessage) (toolreg.Output, error) {
			text, _ := ctx.Value(textKey{}).(string)
			return toolreg.Text(text), nil
		})
	registry := toolreg.New(toolreg.WithSecrets(secrets...), toolreg.WithOutputFloor(toolreg.SanitizeNone), toolreg.WithMaxOutputBytes(0))
	return &redactor{secrets: secrets, registry: registry.MustRegister(echo)}
}

// finds reports whether text holds a secret as it is, without escapes.
func (r *redactor) finds(text string) bool {
	return r != nil && slices.ContainsFunc(r.secrets, func(secret string) bool { return strings.Contains(text, secret) })
}

// clean puts [Redaction] in the place of each secret.
func (r *redactor) clean(text string) string {
	if r == nil {
		return text
	}
	// The marks that the text really holds are set aside, so that they come back as they were.
	placeholder := rand.Text()
	masked := strings.ReplaceAll(text, registryRedaction, placeholder)

	// The context is not the call's, so that this is no part of its turn or its conversation.
	ctx := context.WithValue(context.Background(), textKey{}, masked)
	cleaned := r.registry.Dispatch(ctx, toolreg.Call{Name: "echo"}).Text()
	if cleaned == masked {
		return text
	}
	return strings.NewReplacer(registryRedaction, Redaction, placeholder, registryRedaction).Replace(cleaned)
}

// Redact takes the host's credentials out of a part of a tool's definition. A document
// that a portal makes for one customer may quote their key.
func (c *Client) Redact(text string) string {
	if !c.inResults.finds(text) {
		return text
	}
	return c.inResults.clean(text)
}
