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
