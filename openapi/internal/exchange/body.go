package exchange

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
)

// maxResponse is the size of the largest body that is read, after decompression.
const maxResponse = 64 << 20

var errTooLarge = errors.New("it is over the limit of 64 MiB; ask for less")

func readBody(resp *http.Response) ([]byte, error) {
	if resp.ContentLength > maxResponse && resp.Request.Method != http.MethodHead {
		return nil, errTooLarge
	}
	// net/http decompresses only if it has set Accept-Encoding itself, and the host may have.
	var content io.Reader = resp.Body
	if resp.Header.Get("Content-Encoding") == "gzip" {
		var err error
		content, err = gzip.NewReader(resp.Body)
		if errors.Is(err, io.EOF) { // There is no body.
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
	}
	body, err := io.ReadAll(io.LimitReader(content, maxResponse+1))
	if len(body) > maxResponse {
		return nil, errTooLarge
	}
	return body, err
}
