package request

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg/openapi/internal/style"
)

func TestWhichKeysNameAnotherParameter(t *testing.T) {
	for key, refused := range map[string]bool{
		"org_id": true, "ORG_ID": true, "org id": true, " org_id": true, "org_id\x00x": true, "org_id[0][a]": true, "page[size][x]": true,
		"org": false, "org_ids": false, "a[org_id]": false, "page[number]": false, "": false, "[": false,
	} {
		o := &owners{byName: map[string]string{}}
		o.add("other", "org_id", "page[size]")
		err := o.claim("filter", []style.Pair{{Name: key, Keyed: true}})
		assert.Equal(t, refused, err != nil, "%q", key)
	}
}
