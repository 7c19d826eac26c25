package validate

import "github.com/toolreg/toolreg/internal/schema/fastpath"

// Plan returns the schema as the fast path knows it, or nil if that does not.
func (s *Schema) Plan() *fastpath.Plan { return s.fast }
