// Command openapi turns two operations of an OpenAPI document into tools, and calls
// them on a shop that it serves on the loopback interface.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi"
)

//go:embed shop.yaml
var document []byte

func main() {
	shop := httptest.NewServer(shopHandler())
	err := run(context.Background(), shop.URL, "made-up-token")
	shop.Close()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, baseURL, token string) error {
	tools, err := openapi.Tools(document, openapi.Config{
		BaseURL:    baseURL,
		Headers:    map[string]string{"Authorization": "Bearer " + token},
		Operations: []string{"get_order", "POST /refunds"},
	})
	if err != nil {
		return err
	}
	registry := toolreg.New().MustRegister(tools)

	for _, call := range []toolreg.Call{ // A model would make these calls.
		{Name: "get_order", Args: `{"id": "A-17"}`},
		{Name: "get_order", Args: `{"id": "B-99"}`},
		{Name: "refund", Args: `{"order_id": "A-17", "cents": 2500}`},
	} {
		res := registry.Dispatch(ctx, call)
		fmt.Printf("%s, in doubt: %t\n%s\n", res.Name, errors.Is(res.Err, toolreg.ErrInDoubt), res.Text())
	}
	return nil
}

// shopHandler knows one order, and its payment service is down.
func shopHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /orders/A-17", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"id":"A-17","item":"teapot","cents":2500}`)
	})
	mux.HandleFunc("POST /refunds", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "The payment service did not answer", http.StatusBadGateway)
	})
	return mux
}
