package fromtype

import (
	"reflect"
	"sync"
)

// A cache keeps what was derived from each type.
type cache[V any] struct{ entries sync.Map }

func (c *cache[V]) get(t reflect.Type, derive func() (V, error)) (V, error) {
	if v, ok := c.entries.Load(t); ok {
		return v.(V), nil
	}
	v, err := derive()
	if err == nil {
		c.entries.Store(t, v)
	}
	return v, err
}

// under is get for what depends on the rules too. Only the empty ones are shared.
func (c *cache[V]) under(rules *Rules, t reflect.Type, derive func() (V, error)) (V, error) {
	if rules != noRules {
		return derive()
	}
	return c.get(t, derive)
}
