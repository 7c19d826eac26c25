package providercheck

import (
	"encoding/json"
	"fmt"
)

// These read decoded JSON, and give the zero value for any other kind.

func members(v any) object {
	m, _ := v.(object)
	return m
}

func list(v any) []any {
	l, _ := v.([]any)
	return l
}

func str(v any) string {
	s, _ := v.(string)
	return s
}

func has(m object, key string) bool {
	_, ok := m[key]
	return ok
}

func types(s object) (names []string) {
	if name := str(s["type"]); name != "" {
		return []string{name}
	}
	for _, name := range list(s["type"]) {
		names = append(names, str(name))
	}
	return names
}

func typeOf(v any) string {
	switch v.(type) {
	case string:
		return "string"
	case json.Number:
		return "number"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case object:
		return "object"
	default:
		return "null"
	}
}

func distinct(values []any) bool {
	seen := map[string]bool{}
	for _, v := range values {
		seen[fmt.Sprint(v)] = true
	}
	return len(seen) == len(values)
}
