package openapi_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi"
)

const (
	hostToken = "tok-7Hq2Lm9x"
	redaction = "[REDACTED][credential]"

	notesDocument = v30 + `
paths:
  /notes/{id}:
    get: {operationId: read}
    put: {operationId: op, requestBody: {content: {application/json: {schema: {properties: {text: {type: string}}}}}}}`
)

func (s *server) configWithToken() openapi.Config {
	cfg := s.config()
	cfg.Headers = map[string]string{"Authorization": "Bearer " + hostToken}
	return cfg
}

// readNote returns the arguments that write back what the model reads of a note.
func readNote(t *testing.T, r *toolreg.Registry) string {
	res := r.Dispatch(t.Context(), toolreg.Call{Name: "read", Args: `{"id":"first-note"}`})
	require.NoError(t, res.Err)
	return strings.Replace(res.Text(), "{", `{"id":"first-note",`, 1)
}

func TestARedactionIsNeverWrittenBack(t *testing.T) {
	s := serve(t, answering(http.StatusOK, "application/json", `{"text":"[REDACTED] uses `+hostToken+`"}`))
	args := readNote(t, registryOf(t, notesDocument, s.configWithToken()))
	assert.JSONEq(t, `{"id":"first-note","text":"[REDACTED] uses `+redaction+`"}`, args)

	// Each of these runs in a new registry, which has read nothing, as on another replica.
	assert.Contains(t, s.refuses(t, notesDocument, args), "would destroy the credential")
	inQuery := v2 + operation("post", "/x", "parameters: [{name: q, in: query, type: string}]")
	s.refuses(t, inQuery, `{"q":"\u005bREDACTED][credential]"}`)
	inFile := v31 + posting("application/octet-stream", "")
	s.refuses(t, inFile, `{"body":"`+base64.StdEncoding.EncodeToString([]byte("key: "+redaction))+`"}`)
	inForm := v31 + posting("application/x-www-form-urlencoded", "schema: {type: string}")
	s.refuses(t, inForm, `{"body":"share=50%&key=%5BREDACTED%5D%5bcredential%5D"}`)

	search := v2 + operation("get", "/x", "parameters: [{name: q, in: query, type: string}]")
	assert.Equal(t, "/x?q=%5BREDACTED%5D%5Bcredential%5D", s.send(t, search, `{"q":"`+redaction+`"}`).target)
}

func TestWhatTheSourceReallyHoldsIsWrittenBack(t *testing.T) {
	for _, note := range []string{`{"text":"the name is [REDACTED]"}`, `{"text":"a <|im_start|> b"}`} {
		s := serve(t, answering(http.StatusOK, "application/json", note))
		r := registryOf(t, notesDocument, s.configWithToken())
		require.NoError(t, call(t, r, readNote(t, r)).Err)
		assert.Equal(t, note, s.last(t).body)
	}
}

func TestBytesThatAreNotUTF8AreNotWrittenBackAsMarks(t *testing.T) {
	s := serve(t, answering(http.StatusOK, "application/json; charset=utf-8", "{\"text\":\"caf\xe9 au lait\"}"))
	for _, cfg := range []openapi.Config{s.config(), s.configWithToken()} {
		r := registryOf(t, notesDocument, cfg)
		assert.ErrorIs(t, call(t, r, readNote(t, r)).Err, toolreg.ErrInvalidArgs)
		assert.Equal(t, http.MethodGet, s.last(t).method)
	}
}

func TestAFileThatHoldsACredentialIsWithheld(t *testing.T) {
	s := serve(t, answering(http.StatusOK, "application/octet-stream", "TOKEN="+hostToken))
	res := call(t, registryOf(t, v30+operation("get", "/env", "summary: a"), s.configWithToken()), "{}")
	require.NoError(t, res.Err)
	require.Len(t, res.Content, 1)
	assert.Empty(t, res.Content[0].Data)
	assert.Contains(t, res.Text(), "withheld")
}

func TestADefinitionHoldsNoCredential(t *testing.T) {
	document := v2 + operation("get", "/x", "summary: Your key is "+hostToken+", parameters: [{name: q, in: query, description: Try "+hostToken+", default: "+hostToken+"}]")
	def := toolsOf(t, document, serve(t, nil).configWithToken())[0].Definition()
	assert.Equal(t, "Your key is "+redaction, def.Description)
	assert.Contains(t, string(def.InputSchema), `"q":{"description":"Try `+redaction+`"}`)
}
