package media

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClassify(t *testing.T) {
	for want, mediaTypes := range map[Class][]string{
		JSON:      {"application/JSON; charset=utf-8", "application/vnd.api+json", "application/*+json", "text/json", "application/x-amz-json-1.1"},
		Form:      {"application/x-www-form-urlencoded"},
		Multipart: {"multipart/form-data", "multipart/related", "application/form-data"},
		Any:       {"*/*", "application/*"},
		Text:      {"text/csv", "application/x-yaml", "application/x-ndjson", "application/jwt"},
		Binary:    {"application/octet-stream", "image/*", "image/svg+xml", "application/x-tar"},
		XML:       {"text/xml", "application/soap+xml"},
		Unknown:   {"application/dicom", ""},
	} {
		for _, mediaType := range mediaTypes {
			assert.Equal(t, want, Classify(mediaType), mediaType)
		}
	}
}
