// Desk is a support desk for several tenants, whose model can refund orders.
//
// Without flags it plays one ticket from start to end, with no key and no network.
// With any flag it serves, and the package demo stands in for what was not given.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/toolreg/toolreg/examples/integrations/desk/demo"
)

func main() {
	if err := run(context.Background(), parseFlags()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, c config) error {
	if err := c.check(); err != nil {
		return err
	}
	if c.postgres == "" && c.sqlite == "" {
		dir, err := os.MkdirTemp("", "desk")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		c.sqlite = filepath.Join(dir, "desk.db")
	}
	db, err := openDatabase(ctx, c.postgres, c.sqlite)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()

	var standIns demo.StandIns
	if c.billing == "" {
		standIns = demo.Start()
		defer standIns.Close()
		if err := errors.Join(demo.Seed(ctx, db), c.fillFromDemo(standIns.URL)); err != nil {
			return err
		}
	}

	d := &desk{logins: c.logins, tickets: store{db}}
	d.providers, err = c.providers()
	if err != nil {
		return err
	}
	d.registry, err = newRegistry(ctx, db, c.billing, os.Getenv("DESK_BILLING_KEY"))
	if err != nil {
		return err
	}
	if flag.NFlag() == 0 {
		return demo.Play(os.Stdout, d.routes(), standIns.Billing)
	}
	return serve(ctx, c.listen, d.routes())
}

// serve answers requests until a signal comes, and then lets those in progress finish.
func serve(ctx context.Context, address string, routes http.Handler) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Printf("listening on http://%s\n", listener.Addr())

	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	stop() // A second signal ends the process at once.
	return errors.Join(err, server.Shutdown(context.Background()))
}
