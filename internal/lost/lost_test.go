package lost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// post returns the error of a request, or of reading its answer.
func post(client *http.Client, url string) error {
	res, err := client.Post(url, "", nil)
	if err != nil {
		return err
	}
	_, err = io.ReadAll(res.Body)
	return errors.Join(err, res.Body.Close())
}

func TestAnAnswerIsLostOnlyOnceThereWasAConnection(t *testing.T) {
	bank := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch req.URL.Path {
		case "/slow":
			<-req.Context().Done()
		case "/reset":
			conn, _, _ := http.NewResponseController(w).Hijack()
			_ = conn.(*net.TCPConn).SetLinger(0)
			_ = conn.Close()
			return
		case "/half", "/stalled":
			w.Header().Set("Content-Length", "10")
			_ = http.NewResponseController(w).Flush()
			if req.URL.Path == "/stalled" {
				<-req.Context().Done()
			}
		}
		panic(http.ErrAbortHandler)
	}))
	defer bank.Close()
	impatient := &http.Client{Timeout: 50 * time.Millisecond}
	for path, client := range map[string]*http.Client{"/slow": impatient, "/stalled": impatient, "/reset": bank.Client(), "/dropped": bank.Client(), "/half": bank.Client()} {
		err := post(client, bank.URL+path)
		assert.True(t, Answer(fmt.Errorf("paying: %w", err)), "%s: %v", path, err)
	}

	assert.True(t, Answer(context.DeadlineExceeded), "the read of a body gives its context's error as it is")

	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	gone := httptest.NewServer(http.NotFoundHandler())
	gone.Close()
	for _, url := range []string{gone.URL, untrusted.URL, "bank/pay", "ftp://bank/pay", "http://%"} {
		err := post(bank.Client(), url)
		require.Error(t, err, url)
		assert.False(t, Answer(err), "%v", err)
	}

	_, missing := os.Open("no such file")
	for _, err := range []error{nil, io.EOF, context.Canceled, missing, &net.DNSError{IsTimeout: true}, errors.New("connection reset")} {
		assert.False(t, Answer(err), "%v", err)
	}
}
