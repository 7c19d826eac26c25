package openapi_test

import (
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
	"github.com/toolreg/toolreg/openapi"
)

var (
	aRead  = v30 + operation("get", "/x", "responses: {200: {content: {application/json: {schema: {type: boolean}}}}}")
	aWrite = v30 + operation("post", "/x", "parameters: [{name: Idempotency-Key, in: header, required: true}], requestBody: {content: {application/json: {}}}")
)

func resultOf(t *testing.T, document string, answer http.HandlerFunc) toolreg.Result {
	return call(t, registryOf(t, document, serve(t, answer).config()), `{}`)
}

func TestAResponseIsJSONTextOrMedia(t *testing.T) {
	deep := strings.Repeat("[", 500) + strings.Repeat("]", 500)
	for _, c := range []struct {
		contentType, body, text string
		isJSON                  bool
	}{
		{"application/json", `{"z":9007199254740993,"a":1.0}`, `{"z":9007199254740993,"a":1.0}`, true},
		{"application/problem+json", "\uFEFF[1]\n", "[1]", true},
		{"", `{"a":1}`, `{"a":1}`, true},
		{"application/json", deep, deep, true},
		{"application/json", `{"a":`, `{"a":`, false},
		{"application/json", `{"a":1,"a":2}`, `{"a":1,"a":2}`, false},
		{"text/csv; charset=iso-8859-1", "caf\xe9", "café", false},
		{"application/xml", "<a/>", "<a/>", false},
		{"application/vnd.github.diff", "+ a", "+ a", false},
		{"application/json", "", "200 OK", false},
	} {
		res := resultOf(t, aWrite, answering(200, c.contentType, c.body))
		require.NoError(t, res.Err, c)
		assert.Equal(t, c.text, res.Text(), c)
		assert.Equal(t, c.isJSON, res.Structured != nil, c)
	}
	assert.Equal(t, `"not a boolean"`, resultOf(t, aRead, answering(200, "application/json", `"not a boolean"`)).Text())
	assert.Equal(t, []toolreg.Part{{Data: []byte("GIF89a\x00"), MIME: "image/gif"}}, resultOf(t, aRead, answering(200, "image/gif", "GIF89a\x00")).Content)
	assert.Equal(t, "201 Created\nLocation: /x/7", resultOf(t, aWrite, redirecting(201, "/x/7")).Text())
	assert.Contains(t, resultOf(t, v30+operation("head", "/x", ""), answering(200, "image/gif", "abc")).Text(), "Content-Type: image/gif\nContent-Length: 3")
}

func compressed(size int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Type", "application/octet-stream")
		zip := testkit.Must(gzip.NewWriterLevel(w, gzip.BestSpeed))
		_, _ = zip.Write(make([]byte, size))
		_ = zip.Close()
	}
}

func TestAResponseHasAtMost64MiB(t *testing.T) {
	testkit.Sweep(t)
	cfg := serve(t, compressed(64<<20)).config()
	cfg.Headers = map[string]string{"Accept-Encoding": "gzip"}
	assert.Equal(t, 64<<20, len(call(t, registryOf(t, aRead, cfg), `{}`).Content[0].Data))

	res := resultOf(t, aWrite, compressed(64<<20+1))
	assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt)
	assert.Contains(t, res.Text(), "200 OK, but the body could not be read: it is over the limit of 64 MiB")
}

func TestWhatAStatusMeansForAWrite(t *testing.T) {
	for status, noEffect := range map[int]bool{
		400: true, 401: true, 404: true, 412: true, 422: true, 429: true, 499: true,
		408: false, 409: false, 424: false, 500: false, 502: false, 503: false, 300: false,
	} {
		answer := answering(status, "application/json", `{"message":"the reason"}`)
		write := resultOf(t, aWrite, answer)
		assert.Equal(t, noEffect, errors.Is(write.Err, toolreg.ErrNoEffect), status)
		assert.Equal(t, !noEffect, errors.Is(write.Err, toolreg.ErrInDoubt), status)
		assert.Contains(t, write.Text(), fmt.Sprint("the server answered ", status))
		assert.Contains(t, write.Text(), `{"message":"the reason"}`)

		read := resultOf(t, aRead, answer)
		require.Error(t, read.Err)
		assert.NotErrorIs(t, read.Err, toolreg.ErrInDoubt)
	}
}

func TestARequestThatWasNeverSentHasNoEffect(t *testing.T) {
	s := serve(t, nil)
	refuse := func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no route") }
	for name, cfg := range map[string]openapi.Config{
		"no connection": {BaseURL: s.url, Client: &http.Client{Transport: &http.Transport{DialContext: refuse}}},
		"no handshake":  {BaseURL: strings.Replace(s.url, "http", "https", 1), Client: s.client},
	} {
		res := call(t, registryOf(t, aWrite, cfg), `{}`)
		assert.ErrorIs(t, res.Err, toolreg.ErrNoEffect, name)
		assert.ErrorIs(t, res.Err, toolreg.ErrUnavailable, name)
		assert.NotErrorIs(t, res.Err, toolreg.ErrInDoubt, name)
	}
	assert.Empty(t, s.all())
}

func TestAWriteIsNotSentAgainWhenItsConnectionDrops(t *testing.T) {
	for _, args := range []string{`{}`, `{"body":1}`} {
		var answered atomic.Bool
		s := serve(t, func(http.ResponseWriter, *http.Request) {
			if answered.Swap(true) {
				panic(http.ErrAbortHandler)
			}
		})
		r := registryOf(t, aWrite, s.config(), toolreg.WithMiddleware(toolreg.Retry(3, 0)))
		require.NoError(t, call(t, r, args).Err) // This leaves a connection for the next call to reuse.
		assert.ErrorIs(t, call(t, r, args).Err, toolreg.ErrInDoubt)
		assert.Len(t, s.all(), 2, args)
		assert.NotEmpty(t, s.last(t).header.Get("Idempotency-Key"))
	}
}

// resetStreams speaks just enough HTTP/2 to answer the first few requests with a protocol error.
func resetStreams(conn net.Conn, requests *atomic.Int32) {
	const preface, headersFrame = 24, 1
	defer conn.Close() //nolint:errcheck // The client reports any fault.
	_, _ = io.CopyN(io.Discard, conn, preface)
	_, _ = conn.Write([]byte{0, 0, 0, 4, 0, 0, 0, 0, 0}) // These are its settings.
	for frame := make([]byte, 9); requests.Load() < 3; {
		if _, err := io.ReadFull(conn, frame); err != nil {
			return
		}
		_, _ = io.CopyN(io.Discard, conn, int64(binary.BigEndian.Uint32(frame)>>8))
		if frame[3] == headersFrame {
			requests.Add(1)
			_, _ = conn.Write(slices.Concat([]byte{0, 0, 4, 3, 0}, frame[5:], []byte{0, 0, 0, 1}))
		}
	}
}

func TestAWriteIsNotSentAgainWhenItsStreamIsReset(t *testing.T) {
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close() //nolint:errcheck // The test is over.
	var requests atomic.Int32
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go resetStreams(conn, &requests)
		}
	}()
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()

	cfg := openapi.Config{BaseURL: "http://" + listener.Addr().String(), Client: &http.Client{Transport: transport}}
	res := call(t, registryOf(t, aWrite, cfg), `{}`)
	assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt)
	assert.EqualValues(t, 1, requests.Load())
}

func TestAWriteWhoseAnswerIsCutShortIsInDoubt(t *testing.T) {
	res := resultOf(t, aWrite, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "{}")
	})
	assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt)
}

func redirecting(status int, location string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", location)
		w.WriteHeader(status)
	}
}

func TestAWriteFollowsNoRedirect(t *testing.T) {
	for _, status := range []int{301, 302, 303, 307, 308} {
		for _, args := range []string{`{}`, `{"body":1}`} {
			s := serve(t, redirecting(status, "/again"))
			res := call(t, registryOf(t, aWrite, s.config()), args)
			assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt, status)
			assert.Contains(t, res.Text(), "Location: /again")
			assert.Len(t, s.all(), 1)
		}
	}
}

func TestAReadFollowsRedirectsWithoutHeadersOffTheOrigin(t *testing.T) {
	var home atomic.Pointer[server]
	other := serve(t, func(w http.ResponseWriter, r *http.Request) { redirecting(302, home.Load().url+"/back")(w, r) })
	home.Store(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if next := map[string]string{"/x": "/moved", "/moved": other.url}[r.URL.Path]; next != "" {
			redirecting(307, next)(w, r)
		}
	}))
	cfg := home.Load().config()
	cfg.BaseURL += "?key=abc"
	cfg.Headers = map[string]string{"Authorization": "Bearer abc", "X-Key": "abc", "Cookie": "a=abc"}
	document := v30 + operation("get", "/x", "parameters: [{name: X-Injected, in: header}]")
	require.NoError(t, call(t, registryOf(t, document, cfg), `{"X-Injected":"abc"}`).Err)

	atHome := home.Load().all()
	require.Len(t, atHome, 3)
	assert.Equal(t, "abc", atHome[1].header.Get("X-Key"))
	assert.NotContains(t, fmt.Sprint(other.last(t).header, atHome[2].header), "abc")

	endless := resultOf(t, aRead, redirecting(302, "/x"))
	assert.Contains(t, endless.Text(), "redirected more than 10 times")
}

func TestCredentialsAreRedacted(t *testing.T) {
	const token, tenant = "s3cr3t/t0ken+x", "7f3a9c1e-tenant-42"
	echo := `{"a":"` + token + `","b":"s3cr3t\/t0ken+x","c":"` + url.QueryEscape(token) + `","d":"query-key","e":"` + tenant + `","f":"2022-11-28"}`
	result := func(status int) toolreg.Result {
		cfg := serve(t, answering(status, "application/json", echo)).config()
		cfg.BaseURL += "?api_key=query-key"
		cfg.Headers = map[string]string{"Authorization": "Bearer " + token, "X-Org": tenant, "X-Version": "2022-11-28"}
		return call(t, registryOf(t, aRead, cfg), `{}`)
	}
	const redacted = `{"a":"` + redaction + `","b":"` + redaction + `","c":"` + redaction + `","d":"` + redaction + `","e":"%s","f":"2022-11-28"}`
	assert.Equal(t, fmt.Sprintf(redacted, tenant), string(result(200).Structured))
	assert.Contains(t, result(401).Text(), fmt.Sprintf(redacted, redaction))
}

func TestTheIdempotencyKeyIsNeverTheModels(t *testing.T) {
	s := serve(t, nil)
	assert.NotContains(t, schemaOf(t, aWrite), "Idempotency")
	s.refuses(t, aWrite, `{"Idempotency-Key":"mine"}`)
	first := s.send(t, aWrite, `{}`).header.Get("Idempotency-Key")
	assert.Len(t, first, 36)
	assert.NotEqual(t, first, s.send(t, aWrite, `{}`).header.Get("Idempotency-Key"))

	inTurn := func(document string) toolreg.Result {
		r := registryOf(t, document, s.config(), toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
		return r.Dispatch(toolreg.InTurn(t.Context(), "turn"), toolreg.Call{Name: "op"})
	}
	res := inTurn(aWrite)
	assert.Equal(t, res.Key, s.last(t).header.Get("Idempotency-Key"))

	for schema, form := range map[string]string{"format: uuid": `^[0-9a-f-]{14}4[0-9a-f-]{21}$`, "maxLength: 20": `^[0-9a-f]{20}$`} {
		document := v30 + operation("post", "/x", "parameters: [{name: x-idempotency-key, in: header, schema: {"+schema+"}}]")
		inTurn(document)
		key := s.last(t).header.Get("X-Idempotency-Key")
		assert.Regexp(t, form, key)
		inTurn(document)
		assert.Equal(t, key, s.last(t).header.Get("X-Idempotency-Key"))
	}
}

// A silentTransport never answers.
type silentTransport struct{}

func (silentTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestACallGetsFiveMinutesUnlessItHasATimeout(t *testing.T) {
	for timeout, want := range map[time.Duration]time.Duration{0: 5 * time.Minute, time.Second: time.Second, time.Hour: time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			cfg := openapi.Config{BaseURL: unused, Client: &http.Client{Transport: silentTransport{}}}
			res := call(t, registryOf(t, aWrite, cfg, toolreg.WithTimeout(timeout)), `{}`)
			assert.Equal(t, want, res.Duration)
			assert.ErrorIs(t, res.Err, toolreg.ErrTimeout)
			assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt)
		})
	}
}
